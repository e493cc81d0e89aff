/* Lazy freeing. CI runs this suite under ThreadSanitizer too. */
#include "tests/unit/rig.h"

enum {
    MEMBERS = 3000
};

static void add_collection(struct rig *rig, size_t type, const char *name)
{
    static const char *const commands[][2] = {
        {"SADD", ""}, {"RPUSH", ""}, {"ZADD", "1"}, {"HSET", NULL}};
    const char *const *command = commands[type % LENGTH_OF(commands)];

    for (int i = 0; i < MEMBERS; i++) {
        if (command[1])
            rig_run(rig, "%s %s %s member:%020d", command[0], name, command[1], i);
        else
            rig_run(rig, "%s %s field:%d %0*d", command[0], name, i, i % 50 ? 10 : 300, 0);
    }
}

static void assert_freed_lazily(struct rig *rig)
{
    struct server *server = &rig->server;

    assert_int_equal(server->reaper.pending_objects, 1);
    assert_true(server->heap->movable_bytes > (size_t)MEMBERS * 20);
    assert_true(server->reaper.pending_tables || server_data_memory(server) < 1000);
    reaper_wait(&server->reaper);
    assert_int_equal(server->reaper.pending_objects, 0);
    assert_in_range(server->heap->movable_bytes, 0, 1000);
    rig_run(rig, "FLUSHALL SYNC");
}

static void each_option_hands_its_deletions_to_the_thread(void **state)
{
    static const char *const cases[][2] = {
        {"user-flush no", "UNLINK k"},
        {"user-flush no", "FLUSHDB ASYNC"},
        {"user-flush yes", "FLUSHALL"},
        {"user-del yes", "DEL k"},
        {"server-del yes", "SET k v"},
        {"expire yes", "PEXPIREAT k 1"},
        {"eviction yes", "CONFIG SET maxmemory 1000"},
    };
    struct rig *rig = *state;

    rig_run(rig, "CONFIG SET maxmemory-policy allkeys-lru");
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        rig_run(rig, "CONFIG SET lazyfree-lazy-%s", cases[i][0]);
        add_collection(rig, i, "k");
        rig_run(rig, "%s", cases[i][1]);
        if (rig->server.eviction.due != NEVER)
            eviction_run(&rig->server);
        assert_freed_lazily(rig);
    }
    assert_int_equal(rig->server.reaper.freed_objects, LENGTH_OF(cases));
}

static void without_an_option_a_value_is_freed_at_once(void **state)
{
    add_collection(*state, 0, "k");
    rig_run(*state, "DEL k");
    assert_int_equal(((struct rig *)*state)->server.heap->movable_bytes, 0);
}

static void pending_bytes_count_as_freed_for_eviction(void **state)
{
    struct rig *rig = *state;

    rig_run(rig, "CONFIG SET maxmemory-policy allkeys-lru");
    add_collection(rig, 0, "old");
    rig_run(rig, "CONFIG SET maxmemory %zu", server_data_memory(&rig->server) * 3 / 2);
    rig_run(rig, "UNLINK old");
    add_collection(rig, 0, "new");
    assert_int_equal(rig->server.reaper.pending_objects, 1);
    assert_int_equal(rig->server.stats.evicted.keys, 0);
}

static void no_key_is_evicted_for_a_database_that_is_being_freed(void **state)
{
    struct rig *rig = *state;

    for (int i = 0; i < 100; i++)
        rig_run(rig, "SET k%d v", i);
    rig_run(rig, "SELECT 1");
    add_collection(rig, 0, "k");
    rig_run(rig, "FLUSHDB ASYNC");
    rig_run(rig, "CONFIG SET maxmemory 10000 maxmemory-policy allkeys-lru");
    rig_run(rig, "SET k v");
    reaper_wait(&rig->server.reaper);
    rig_run(rig, "SET k v");
    assert_int_equal(rig->server.store.keys, 101);
}

static void steady_frees_neither_pile_up_nor_hold_a_pass_for_ever(void **state)
{
    struct rig *rig = *state;
    struct defrag *engine = &rig->server.defrag;

    add_collection(rig, 0, "k");
    for (int i = 0; i < 300; i++) {
        rig_run(rig, "COPY k copy");
        rig_run(rig, "UNLINK copy");
    }
    assert_in_range(rig->server.heap->doomed_bytes, 1, 9 << 20);
    rig_run(rig, "MEMORY DEFRAG");
    rig_time += SECOND;
    for (int i = 0; i < 10; i++) {
        heap_await_tidy(engine->heap);
        rig_time += 10 * MILLISECOND;
        defrag_run(engine, false);
    }
    assert_true(engine->stats.slices > 0);
}

static void a_pass_waits_for_the_queue_to_empty(void **state)
{
    struct rig *rig = *state;
    struct defrag *engine = &rig->server.defrag;

    add_collection(rig, 0, "k");
    rig_run(rig, "UNLINK k");
    rig_run(rig, "MEMORY DEFRAG");
    for (int i = 0; i < 10; i++)
        defrag_run(engine, false);
    assert_int_equal(engine->stats.slices, 0);
    reaper_wait(&rig->server.reaper);
    while (defrag_effort(engine))
        rig_slice(rig);
    assert_int_equal(engine->stats.passes, 1);
}

static void churn(struct rig *rig)
{
    enum {
        COLLECTIONS = 12
    };
    char name[16];

    for (size_t i = 0; i < 5 * (size_t)COLLECTIONS; i++) {
        snprintf(name, sizeof name, "k%zu", i % COLLECTIONS);
        rig_run(rig, "MEMORY DEFRAG");
        reaper_wait(&rig->server.reaper);
        for (size_t slices = rig_below(rig, 12); slices; slices--)
            rig_slice(rig);
        /* The thread frees while the pass goes on and the next collection is built. */
        if (i % 29 == 28)
            rig_run(rig, "FLUSHDB ASYNC");
        rig_run(rig, "UNLINK %s", name);
        for (int slices = 0; slices < 3; slices++)
            rig_slice(rig);
        add_collection(rig, i, name);
    }
    assert_true(rig->server.defrag.pass.mover.moves > 100);
}

static void values_may_be_freed_in_the_middle_of_a_pass(void **state)
{
    struct rig *rig = *state;

    if (rig->server.heap->classes.page > 4096) {
        print_message("With pages this large, so few values leave a pass too little to move.\n");
        skip();
    }
    churn(rig);
}

static void values_may_be_freed_while_everything_moves(void **state)
{
    rig_run(*state, "CONFIG SET active-defrag-move-all yes");
    churn(*state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(each_option_hands_its_deletions_to_the_thread),
        RIG_TEST(without_an_option_a_value_is_freed_at_once),
        RIG_TEST(pending_bytes_count_as_freed_for_eviction),
        RIG_TEST(no_key_is_evicted_for_a_database_that_is_being_freed),
        RIG_TEST(steady_frees_neither_pile_up_nor_hold_a_pass_for_ever),
        RIG_TEST(a_pass_waits_for_the_queue_to_empty),
        RIG_TEST(values_may_be_freed_in_the_middle_of_a_pass),
        RIG_TEST(values_may_be_freed_while_everything_moves),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
