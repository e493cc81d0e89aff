#include "tests/unit/rig.h"

enum {
    KEYS = 30000
};

static size_t expire_all_due(struct rig *rig)
{
    size_t steps = 0;

    while (expiry_step(&rig->server))
        assert_in_range(++steps, 1, 1000000);
    return steps;
}

/* Deadlines come and go, and change both ways, while the table splits and merges under them. */
static void the_cycles_delete_exactly_the_keys_that_are_due(void **state)
{
    static int64_t deadlines[2][KEYS]; /* 0 for an absent key */
    struct rig *rig = *state;
    int64_t *now = &rig->server.now_ms;

    for (int round = 0; round < 120; round++) {
        size_t database = rig_below(rig, 2);

        rig_run(rig, "SELECT %zu", database);
        for (int i = 0; i < (round % 40 < 20 ? 4000 : 100); i++) {
            size_t key = rig_below(rig, KEYS);
            int64_t *deadline = &deadlines[database][key];
            int64_t ttl = 1 + (int64_t)rig_below(rig, 3000);

            if (!*deadline) {
                rig_run(rig, "SET k%zu v PX %ld", key, ttl);
                *deadline = *now + ttl;
            } else if (rig_below(rig, 8)) {
                rig_run(rig, "PEXPIRE k%zu %ld", key, ttl);
                *deadline = *now + ttl;
            } else {
                rig_run(rig, "PERSIST k%zu", key);
                *deadline = NEVER;
            }
            /* Some changes fall in the middle of a sweep. */
            if (i % 500 == 0)
                expiry_step(&rig->server);
        }
        *now += (int64_t)rig_below(rig, 300);
        expire_all_due(rig);
        for (size_t i = 0; i < 2; i++) {
            size_t alive = 0;

            for (size_t key = 0; key < KEYS; key++) {
                if (deadlines[i][key] < *now)
                    deadlines[i][key] = 0;
                alive += deadlines[i][key] != 0;
            }
            assert_int_equal(rig->server.spaces[i].table.count, alive);
        }
    }
    assert_true(rig->server.stats.expired.keys_active > KEYS);
}

static void a_few_due_keys_among_many_take_a_few_steps(void **state)
{
    struct rig *rig = *state;

    for (int i = 0; i < KEYS; i++)
        rig_run(rig, "SET k%d v EX 1000", i);
    assert_int_equal(expire_all_due(rig), 0);
    for (int i = 0; i < 5; i++)
        rig_run(rig, "PEXPIRE k%d 10", i);
    rig->server.now_ms += 11;
    assert_in_range(expire_all_due(rig), 2, 8);
    assert_int_equal(rig_integer(rig, "DBSIZE"), KEYS - 5);
}

static void a_deadline_follows_its_key_to_another_name_and_database(void **state)
{
    struct rig *rig = *state;

    rig_run(rig, "SET a v PX 10");
    rig_run(rig, "COPY a b DB 1");
    rig_run(rig, "RENAME a c");
    rig_run(rig, "MOVE c 2");
    rig_run(rig, "SWAPDB 2 3");
    rig->server.now_ms += 11;
    expire_all_due(rig);
    assert_int_equal(rig->server.stats.expired.keys, 2);
    assert_int_equal(rig->server.store.keys, 0);
}

static void the_backlog_is_estimated_without_deleting_it(void **state)
{
    struct rig *rig = *state;

    for (int i = 0; i < KEYS; i++)
        rig_run(rig, "SET k%d v PX %d", i, i % 10 ? 100000 : 100);
    assert_int_equal(expiry_backlog(&rig->server).keys, 0);
    rig->server.now_ms += 350;
    assert_in_range(expiry_backlog(&rig->server).keys, KEYS / 10 * 8 / 10, KEYS / 10 * 12 / 10);
    assert_int_equal(expiry_backlog(&rig->server).late_ms, 250);
    assert_int_equal(rig_integer(rig, "DBSIZE"), KEYS);
    expire_all_due(rig);
    assert_int_equal(expiry_backlog(&rig->server).keys, 0);
}

static void a_cycle_stops_at_its_budget_and_fast_cycles_take_over(void **state)
{
    struct rig *rig = *state;
    struct server *server = &rig->server;

    for (int i = 0; i < KEYS; i++)
        rig_run(rig, "SET k%d v PX 1", i);
    server->now_ms += 2;
    expiry_tick(server);
    server->expiry.budget = 1;
    expiry_run(server);
    assert_in_range(server->stats.expired.keys, 1, 200);
    assert_int_equal(server->stats.expired.cycles_cut_short, 1);
    for (int turns = 0; server->expiry.behind; turns++) {
        assert_in_range(turns, 0, KEYS);
        server->now = clock_ns(CLOCK_MONOTONIC) + (int64_t)turns * SECOND;
        expiry_run(server);
    }
    assert_int_equal(server->store.keys, 0);
}

static void a_command_on_a_few_fields_leaves_most_due_ones_for_later(void **state)
{
    struct rig *rig = *state;
    const uint64_t *expired = &rig->server.stats.expired.fields;

    for (int i = 0; i < KEYS; i++)
        rig_run(rig, "HSETEX hash PX 10 FIELDS 1 f%d 5", i);
    rig_run(rig, "HSET hash lasting 1");
    rig->server.now_ms += 11;
    assert_string_equal(rig_run(rig, "HMGET hash f1 lasting"), "*2\r\n$-1\r\n$1\r\n1\r\n");
    assert_string_equal(rig_run(rig, "HTTL hash FIELDS 1 f2"), "*1\r\n:-2\r\n");
    assert_int_equal(rig_integer(rig, "HINCRBY hash f3 1"), 1);
    assert_int_equal(rig_integer(rig, "HSET hash f4 1"), 1);
    assert_int_equal(rig_integer(rig, "HDEL hash f5"), 0);
    assert_in_range(*expired, 5, KEYS / 10);
    assert_int_equal(rig_integer(rig, "HLEN hash"), 3);
    assert_int_equal(*expired, KEYS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(the_cycles_delete_exactly_the_keys_that_are_due),
        RIG_TEST(a_few_due_keys_among_many_take_a_few_steps),
        RIG_TEST(a_deadline_follows_its_key_to_another_name_and_database),
        RIG_TEST(the_backlog_is_estimated_without_deleting_it),
        RIG_TEST(a_cycle_stops_at_its_budget_and_fast_cycles_take_over),
        RIG_TEST(a_command_on_a_few_fields_leaves_most_due_ones_for_later),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
