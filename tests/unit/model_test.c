/* A whole server, without its network, against a model. Between any two slices of a pass come
 * commands, table growth and shrinking, flushes, and switching defrag off and on. */
#include "defrag/usage.h"
#include "tests/unit/rig.h"

enum {
    DATABASES = 2,
    KEYS = 6000,
    LONGEST = 20000,
};

/* A value is `length` copies of `letter`. */
struct value {
    size_t length;
    char letter;
    bool expires;
};

struct fixture {
    struct rig rig; /* first, for rig_destroy() */
    struct value values[DATABASES][KEYS];
};

#define run(fixture, ...) rig_run(&(fixture)->rig, __VA_ARGS__)

static size_t below(struct fixture *fixture, size_t bound)
{
    return rig_below(&fixture->rig, bound);
}

static const char *spell(struct value value)
{
    static char text[LONGEST + 1];

    text[value.length] = '\0';
    return memset(text, value.letter, value.length);
}

static int create(void **state)
{
    struct fixture *fixture = *state = calloc(1, sizeof *fixture);

    rig_start(&fixture->rig);
    run(fixture, "CONFIG SET active-defrag-ignore-bytes 1 active-defrag-threshold-lower 0");
    return 0;
}

static void check_key(struct fixture *fixture, size_t key)
{
    struct value value = fixture->values[fixture->rig.client.database][key];
    const char *reply = run(fixture, "GET k%zu", key);

    if (!value.length) {
        assert_string_equal(reply, "$-1\r\n");
        return;
    }
    assert_int_equal(strtoul(reply + 1, NULL, 10), value.length);
    assert_int_equal(memcmp(strchr(reply, '\n') + 1, spell(value), value.length), 0);
    assert_int_equal(rig_integer(&fixture->rig, "TTL k%zu", key) > 0, value.expires);
}

static void check_all(struct fixture *fixture)
{
    for (size_t database = 0; database < DATABASES; database++) {
        run(fixture, "SELECT %zu", database);
        for (size_t key = 0; key < KEYS; key++)
            check_key(fixture, key);
    }
}

static void set(struct fixture *fixture, size_t key, size_t length)
{
    struct value *value = &fixture->values[fixture->rig.client.database][key];

    /* Short runs of a digit are integers. */
    *value = (struct value){length, "abc7"[below(fixture, 4)], !below(fixture, 4)};
    run(fixture, "SET k%zu %s %s", key, spell(*value), value->expires ? "EX 100000" : "");
}

static void erase(struct fixture *fixture, size_t key)
{
    run(fixture, "DEL k%zu", key);
    fixture->values[fixture->rig.client.database][key] = (struct value){0};
}

/* Gives a key that is present a new name, or moves it to the other database. */
static void relocate(struct fixture *fixture, size_t key)
{
    struct value *here = fixture->values[fixture->rig.client.database];
    struct value *to = &fixture->values[!fixture->rig.client.database][key];
    struct value value = here[key];

    if (to->length) {
        to = &here[below(fixture, KEYS)];
        run(fixture, "RENAME k%zu k%td", key, to - here);
    } else {
        run(fixture, "MOVE k%zu %d", key, !fixture->rig.client.database);
    }
    here[key] = (struct value){0};
    *to = value;
}

static void change_in_place(struct fixture *fixture, size_t key)
{
    struct value *value = &fixture->values[fixture->rig.client.database][key];
    struct value more = {1 + below(fixture, 600), value->letter, false};

    if (below(fixture, 2) && value->length + more.length <= LONGEST) {
        run(fixture, "APPEND k%zu %s", key, spell(more));
        value->length += more.length;
    } else {
        run(fixture, value->expires ? "PERSIST k%zu" : "EXPIRE k%zu 100000", key);
        value->expires = !value->expires;
    }
}

static void change_a_key(struct fixture *fixture, bool growing)
{
    size_t key = below(fixture, KEYS);
    size_t choice = below(fixture, 10);

    check_key(fixture, key);
    if (choice < 2 && fixture->values[fixture->rig.client.database][key].length)
        (choice ? relocate : change_in_place)(fixture, key);
    else if (growing == (choice < 9))
        set(fixture, key, 1 + below(fixture, (size_t)LONGEST >> below(fixture, 12)));
    else
        erase(fixture, key);
}

static void disturb(struct fixture *fixture)
{
    size_t choice = below(fixture, 2000);

    if (choice == 0) {
        run(fixture, "FLUSHALL");
        memset(fixture->values, 0, sizeof fixture->values);
    } else if (choice == 1) {
        run(fixture, "FLUSHDB ASYNC");
        memset(fixture->values[fixture->rig.client.database], 0, sizeof *fixture->values);
    } else if (choice < 20) {
        run(fixture, "CONFIG SET activedefrag %s", choice % 3 ? "yes" : "no");
    } else if (choice < 60) {
        run(fixture, choice % 4 ? "MEMORY DEFRAG" : "MEMORY PURGE");
    } else {
        run(fixture, "SELECT %zu", choice % DATABASES);
    }
}

static void run_model(struct fixture *fixture)
{
    for (int phase = 0; phase < 8; phase++) {
        for (int slices = 0; slices < 800; slices++) {
            for (int i = 0; i < 25; i++)
                change_a_key(fixture, phase % 2 == 0);
            disturb(fixture);
            rig_slice(&fixture->rig);
        }
        check_all(fixture);
    }
    assert_true(fixture->rig.server.defrag.stats.passes > 20);
    assert_true(fixture->rig.server.defrag.pass.mover.moves > 2000);
}

static void planned_passes_never_change_the_data(void **state)
{
    run_model(*state);
}

static void moving_everything_never_changes_the_data(void **state)
{
    rig_run(*state, "CONFIG SET active-defrag-move-all yes");
    run_model(*state);
}

static void values_that_are_renamed_during_a_pass_do_not_escape_it(void **state)
{
    struct fixture *fixture = *state;
    const struct defrag *engine = &fixture->rig.server.defrag;

    run(fixture, "CONFIG SET activedefrag no");
    for (size_t database = 0; database < DATABASES; database++) {
        run(fixture, "SELECT %zu", database);
        for (size_t key = 0; key < KEYS; key++)
            set(fixture, key, 5000);
        for (size_t key = 0; key < KEYS; key++)
            if (below(fixture, 3))
                erase(fixture, key);
    }
    for (run(fixture, "MEMORY DEFRAG"); defrag_effort(engine); rig_slice(&fixture->rig)) {
        for (int i = 0; i < 20; i++) {
            size_t key = below(fixture, KEYS);

            if (fixture->values[1][key].length) {
                run(fixture, "RENAME k%zu passing", key);
                run(fixture, "RENAME passing k%zu", key);
                if (!fixture->values[0][key].length)
                    relocate(fixture, key);
            }
        }
    }
    assert_true(engine->pass.planned_bytes > 10 << 20);
    ctl_refresh_stats();
    assert_in_range(heap_reclaimable(engine->heap), 0, 64 << 10);
    check_all(fixture);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, create, rig_destroy)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(planned_passes_never_change_the_data),
        TEST(moving_everything_never_changes_the_data),
        TEST(values_that_are_renamed_during_a_pass_do_not_escape_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
