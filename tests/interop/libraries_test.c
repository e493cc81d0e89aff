/* Client libraries. Each test runs one scenario of redis_py.py or node_redis.js on a new server. */
#include "tests/support/server.h"

static void run_redis_py(void **state)
{
    test_require("/usr/lib/python3/dist-packages/redis", "apt-get install python3-redis");
    struct server *server = server_start(SNUG, NULL);
    struct process *python = process_run(
        ARGV("/usr/bin/python3", "-I", "tests/interop/redis_py.py", server->port_text, *state));
    assert_int_equal(process_wait(python), 0);
}

static void run_node_redis(void **state)
{
    const char *modules = test_require("build/peers/node-redis/node_modules", "make peers");
    struct server *server = server_start(SNUG, NULL);
    struct process *node =
        process_run(ARGV("env", test_format("NODE_PATH=%s", source_path(modules)), "node",
                         "tests/interop/node_redis.js", server->port_text, *state));
    assert_int_equal(process_wait(node), 0);
}

#define REDIS_PY(scenario) test_case("redis-py " #scenario, run_redis_py, #scenario)
#define NODE_REDIS(scenario) test_case("node-redis " #scenario, run_node_redis, #scenario)

int main(void)
{
    const struct CMUnitTest tests[] = {
        REDIS_PY(caches_strings_with_deadlines),
        REDIS_PY(stores_each_kind_of_collection),
        REDIS_PY(iterates_over_keys_and_members),
        REDIS_PY(runs_pipelines_and_reports_their_errors),
        REDIS_PY(retries_a_watched_transaction),
        REDIS_PY(waits_on_a_queue),
        REDIS_PY(hears_messages_and_keyspace_events),
        REDIS_PY(parses_the_introspection_commands),
        REDIS_PY(takes_turns_under_a_lock),
        REDIS_PY(reloads_a_flushed_script),
        REDIS_PY(serves_as_djangos_cache),
        NODE_REDIS(cachesStringsOverResp3),
        NODE_REDIS(storesEachKindOfCollection),
        NODE_REDIS(abortsAWatchedTransaction),
        NODE_REDIS(waitsOnAQueue),
        NODE_REDIS(hearsMessagesBetweenReplies),
        NODE_REDIS(reconnectsAfterBeingKilled),
    };
    return RUN_TESTS(tests);
}
