#include <math.h>
#include <sys/queue.h>

#include "tests/unit/rig.h"

#define VALUE "0123456789-0123456789-0123456789-0123456789"

static void fill(struct rig *rig, const char *prefix, int count, const char *rest)
{
    for (int i = 0; i < count; i++)
        rig_run(rig, "SET %s%06d " VALUE " %s", prefix, i, rest);
}

static int count_present(struct rig *rig, const char *prefix, int count)
{
    int present = 0;

    for (int i = 0; i < count; i++)
        present += (int)rig_integer(rig, "EXISTS %s%06d", prefix, i);
    return present;
}

static void limit_to_present_size(struct rig *rig)
{
    rig_run(rig, "CONFIG SET maxmemory %zu", server_data_memory(&rig->server));
}

/* ---- Hit ratio ---- */

enum {
    UNIVERSE = 50000,
    CACHED = 5000,
    READS = 400000
};

/* Zipf with exponent 1, near enough: the logarithm of the rank is uniform. */
static int popular_key(struct rig *rig)
{
    return (int)pow(UNIVERSE, (double)rig_below(rig, 1 << 30) / (1 << 30));
}

struct exact_lru {
    size_t count;
    TAILQ_HEAD(, exact_key) order;
    struct exact_key {
        TAILQ_ENTRY(exact_key) link;
        bool cached;
    } keys[UNIVERSE];
};

static bool exact_lru_read(struct exact_lru *lru, int number, size_t capacity)
{
    struct exact_key *key = &lru->keys[number];
    bool hit = key->cached;

    if (hit)
        TAILQ_REMOVE(&lru->order, key, link);
    TAILQ_INSERT_TAIL(&lru->order, key, link);
    key->cached = true;
    for (lru->count += !hit; lru->count > capacity; lru->count--) {
        key = TAILQ_FIRST(&lru->order);
        key->cached = false;
        TAILQ_REMOVE(&lru->order, key, link);
    }
    return hit;
}

static bool cache_read(struct rig *rig, const char *prefix, int number)
{
    if (rig_integer(rig, "GET %s%06d", prefix, number) >= 0)
        return true;
    rig_run(rig, "SET %s%06d " VALUE, prefix, number);
    return false;
}

static void lru_at_ten_samples_is_within_a_point_of_exact_lru(void **state)
{
    static struct exact_lru exact = {.order = TAILQ_HEAD_INITIALIZER(exact.order)};
    struct rig *rig = *state;
    int advantage = 0;

    rig_run(rig, "CONFIG SET maxmemory-policy allkeys-lru maxmemory-samples 10");
    fill(rig, "x", CACHED, "");
    limit_to_present_size(rig);
    for (int i = 0; i < READS; i++) {
        int number = popular_key(rig);
        bool hit = cache_read(rig, "k", number);

        advantage += exact_lru_read(&exact, number, rig->server.store.keys) - hit;
        rig_wait(rig, 1);
    }
    assert_true(rig->server.stats.evicted.keys > READS / 5);
    assert_true(advantage < READS / 100);
}

static int hot_keys_after_a_scan(struct rig *rig, const char *policy)
{
    rig_run(rig, "FLUSHALL");
    rig_run(rig, "CONFIG SET maxmemory 0 maxmemory-policy %s", policy);
    fill(rig, "x", CACHED, "");
    limit_to_present_size(rig);
    for (int i = 0; i < 20 * 1000; i++)
        cache_read(rig, "h", i % 1000);
    for (int i = 0; i < 4 * CACHED; i++, rig_wait(rig, 1))
        cache_read(rig, "s", i);
    return count_present(rig, "h", 1000);
}

static void lfu_keeps_its_hot_set_through_a_scan_and_lru_does_not(void **state)
{
    assert_in_range(hot_keys_after_a_scan(*state, "allkeys-lfu"), 990, 1000);
    assert_in_range(hot_keys_after_a_scan(*state, "allkeys-lru"), 0, 10);
}

/* ---- The usage bits ---- */

static void lfu_counters_match_the_published_table(void **state)
{
    static const int hits[] = {100, 1000, 100000, 1000000};
    static const struct {
        int factor;
        int counters[4];
    } table[] = {
        {0, {104, 255, 255, 255}},
        {1, {18, 49, 255, 255}},
        {10, {10, 18, 142, 255}},
        {100, {8, 11, 49, 143}},
    };
    enum {
        TRIALS = 8
    };
    struct rig *rig = *state;

    for (size_t row = 0; row < LENGTH_OF(table); row++) {
        struct usage_rules rules = {USAGE_FREQUENCY, table[row].factor, 1};
        int64_t sums[4] = {0};

        for (int trial = 0; trial < TRIALS; trial++) {
            struct entry entry;

            usage_note_creation(&entry, &rules, 0); /* the first hit */
            for (int hit = 1, column = 0; column < 4; hit++) {
                if (hit == hits[column])
                    sums[column++] += usage_frequency(&entry, &rules, 0);
                usage_note_access(&entry, &rules, 0, &rig->random);
            }
        }
        /* Each published figure is a single run, with a deviation of its own. */
        for (size_t column = 0; column < 4; column++)
            assert_in_range(sums[column] / TRIALS, table[row].counters[column] * 92 / 100 - 2,
                            table[row].counters[column] * 108 / 100 + 2);
    }
}

static void an_lfu_counter_decays_with_idle_minutes_and_looking_does_not_touch_it(void **state)
{
    struct rig *rig = *state;

    rig_run(rig, "CONFIG SET maxmemory-policy allkeys-lfu lfu-log-factor 0 lfu-decay-time 2");
    /* The minutes wrap during the wait. */
    rig->server.now = (INT64_C(458) * 65536 - 3) * 60000 * MILLISECOND;
    rig_run(rig, "SET k v");
    assert_int_equal(rig_integer(rig, "OBJECT FREQ k"), 5);
    for (int i = 0; i < 10; i++)
        rig_run(rig, "GET k");
    rig_wait(rig, INT64_C(7) * 60000);
    assert_int_equal(rig_integer(rig, "OBJECT FREQ k"), 12);
    rig_run(rig, "RENAME k renamed");
    assert_int_equal(rig_integer(rig, "OBJECT FREQ renamed"), 13);
    rig_run(rig, "CONFIG SET lfu-decay-time 0");
    rig_wait(rig, INT64_C(1000) * 60000);
    assert_int_equal(rig_integer(rig, "OBJECT FREQ renamed"), 13);
}

static void idle_times_and_lru_are_right_across_the_wrap_of_the_clock(void **state)
{
    struct rig *rig = *state;

    rig_run(rig, "CONFIG SET maxmemory-policy allkeys-lru");
    rig->server.now = ((INT64_C(108) << 24) - 10) * 1000 * MILLISECOND;
    fill(rig, "o", 1000, "");
    rig_wait(rig, 30000);
    fill(rig, "n", 1000, "");
    assert_int_equal(rig_integer(rig, "OBJECT IDLETIME o000001"), 30);
    limit_to_present_size(rig);
    fill(rig, "m", 500, "");
    assert_in_range(count_present(rig, "n", 1000), 995, 1000);
}

static void under_lrm_writes_protect_a_key_and_reads_do_not(void **state)
{
    struct rig *rig = *state;

    rig_run(rig, "CONFIG SET maxmemory-policy allkeys-lrm");
    fill(rig, "r", 1000, "");
    fill(rig, "w", 1000, "");
    rig_wait(rig, 10000);
    fill(rig, "w", 1000, "");
    rig_wait(rig, 10000);
    for (int i = 0; i < 1000; i++)
        cache_read(rig, "r", i);
    limit_to_present_size(rig);
    fill(rig, "n", 500, "");
    assert_in_range(count_present(rig, "w", 1000), 995, 1000);
}

/* ---- Who may go ---- */

static void volatile_policies_find_rare_deadlines_and_then_refuse(void **state)
{
    static const char *const policies[] = {"lru", "lfu", "lrm", "random", "ttl"};
    struct rig *rig = *state;

    fill(rig, "k", 100000, "");
    for (size_t i = 0; i < LENGTH_OF(policies); i++) {
        rig_run(rig, "CONFIG SET maxmemory 0 maxmemory-policy volatile-%s", policies[i]);
        rig_run(rig, "SELECT %zu", i % 2);
        fill(rig, "v", 3, "EX 100");
        fill(rig, "p", 3, "EX 100");
        for (int key = 0; key < 3; key++)
            rig_run(rig, "PERSIST p%06d", key);
        rig_run(rig, "CONFIG SET maxmemory 1 maxmemory-eviction-tenacity 100");
        assert_memory_equal(rig_try(rig, "SET k000000 changed"), "-OOM", 4);
        assert_int_equal(count_present(rig, "v", 3), 0);
        assert_int_equal(rig->server.stats.evicted.keys, 3 * (i + 1));
    }
    assert_string_equal(rig_run(rig, "GET k000000"), "$43\r\n" VALUE "\r\n");
}

static void volatile_ttl_takes_the_nearest_deadlines(void **state)
{
    struct rig *rig = *state;

    rig_run(rig, "CONFIG SET maxmemory-policy volatile-ttl");
    fill(rig, "far", 1000, "EX 1000");
    fill(rig, "now", 1000, "EX 100");
    limit_to_present_size(rig);
    fill(rig, "new", 500, "EX 2000");
    assert_in_range(count_present(rig, "far", 1000), 995, 1000);
}

static void dead_keys_go_before_any_live_one(void **state)
{
    struct rig *rig = *state;

    rig_run(rig, "CONFIG SET maxmemory-policy allkeys-random maxmemory-eviction-tenacity 100");
    fill(rig, "live", 5000, "");
    rig_run(rig, "SELECT 1");
    fill(rig, "dead", 5000, "PX 10");
    limit_to_present_size(rig);
    rig_wait(rig, 11);
    fill(rig, "news", 4500, "");
    assert_int_equal(rig->server.stats.evicted.keys, 0);
    assert_true(rig->server.stats.expired.keys > 3000);
}

static void a_sharp_cut_is_met_in_slices_and_keeps_what_fits(void **state)
{
    struct rig *rig = *state;
    struct server *server = &rig->server;

    rig_run(rig, "CONFIG SET maxmemory-policy allkeys-lru maxmemory-eviction-tenacity 0");
    fill(rig, "k", 50000, "");

    size_t limit = server_data_memory(server) / 5;
    rig_run(rig, "CONFIG SET maxmemory %zu", limit);
    for (int slices = 0; server->eviction.due != NEVER; slices++) {
        uint64_t evicted = server->stats.evicted.keys;

        eviction_run(server);
        rig_run(rig, "SET n%06d " VALUE, slices);
        assert_in_range(server->stats.evicted.keys - evicted, 0, 100);
    }
    assert_in_range(server_data_memory(server), limit - 16384, limit + 16384);
}

static void large_writes_do_not_outrun_eviction(void **state)
{
    struct rig *rig = *state;
    struct server *server = &rig->server;

    rig_run(rig, "CONFIG SET maxmemory-policy allkeys-lru maxmemory-eviction-tenacity 0");
    fill(rig, "k", 50000, "");
    limit_to_present_size(rig);
    for (int i = 0; i < 30; i++) {
        rig_run(rig, "SETRANGE large%d 99999 x", i);
        if (server->eviction.due != NEVER)
            eviction_run(server);
        assert_true(server_data_memory(server) < (size_t)server->config.maxmemory + 250000);
    }
}

static void growth_of_the_table_evicts_no_more_than_a_segment(void **state)
{
    struct rig *rig = *state;
    struct server *server = &rig->server;

    /* Small keys replace large ones, so the table doubles again and again in a full cache. */
    rig_run(rig, "CONFIG SET maxmemory-policy allkeys-lru maxmemory-eviction-tenacity 100");
    for (int i = 0; i < 10000; i++)
        rig_run(rig, "SET large%d %01000d", i, 0);
    limit_to_present_size(rig);
    server->now_ms += 5000;
    for (int i = 0; i < 250000; i++) {
        rig_run(rig, "SET %d 1", i);
        assert_true(server_data_memory(server) + 16384 > (size_t)server->config.maxmemory);
    }
    assert_true(server->spaces[0].table.depth >= 7);
}

static void a_small_database_is_not_evicted_for_want_of_a_comparison(void **state)
{
    struct rig *rig = *state;

    for (int round = 0; round < 40; round++) {
        rig_run(rig, "CONFIG SET maxmemory 0 maxmemory-policy volatile-ttl");
        rig_run(rig, "FLUSHALL");
        rig_run(rig, "SELECT 1");
        fill(rig, round % 2 ? "m" : "n", 300, "EX 10");
        rig_run(rig, "SELECT 0");
        fill(rig, "f", 100, "EX 10000");
        limit_to_present_size(rig);
        fill(rig, "g", 20, "");
        assert_int_equal(count_present(rig, "f", 100), 100);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(lru_at_ten_samples_is_within_a_point_of_exact_lru),
        RIG_TEST(lfu_keeps_its_hot_set_through_a_scan_and_lru_does_not),
        RIG_TEST(lfu_counters_match_the_published_table),
        RIG_TEST(an_lfu_counter_decays_with_idle_minutes_and_looking_does_not_touch_it),
        RIG_TEST(a_small_database_is_not_evicted_for_want_of_a_comparison),
        RIG_TEST(idle_times_and_lru_are_right_across_the_wrap_of_the_clock),
        RIG_TEST(under_lrm_writes_protect_a_key_and_reads_do_not),
        RIG_TEST(volatile_policies_find_rare_deadlines_and_then_refuse),
        RIG_TEST(volatile_ttl_takes_the_nearest_deadlines),
        RIG_TEST(dead_keys_go_before_any_live_one),
        RIG_TEST(a_sharp_cut_is_met_in_slices_and_keeps_what_fits),
        RIG_TEST(large_writes_do_not_outrun_eviction),
        RIG_TEST(growth_of_the_table_evicts_no_more_than_a_segment),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
