/* Scripts that take too long or too much, their cache, and where their effects go. */
#include <signal.h>
#include <string.h>

#include "tests/support/client.h"

#define BUSY "like -BUSY *"

static struct server *start_impatient(void)
{
    return server_start(SNUG, ARGV("--busy-reply-threshold", "10"));
}

static bool is_busy(struct client *client)
{
    return strncmp(client_call(client, "PING")->text, "BUSY", 4) == 0;
}

/* Returns the script's client, once `other` finds the server busy. */
static struct client *keep_busy(struct server *server, struct client *other, const char *script)
{
    struct client *client = client_connect(server);

    client_send(client, "EVAL \"%s\" 0", script);
    wait_until(is_busy(other));
    return client;
}

static void no_script_can_catch_its_killing(void **state)
{
    static const char *const scripts[] = {
        "while true do end",
        "while true do redis.call('get', 'k') end",
        "local function spin() while true do end end while true do pcall(spin) end",
        "local function spin() while true do end end while true do xpcall(spin, spin) end",
        "while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
        "table.sort({1, 2}, function() while true do end end)",
    };
    struct server *server = start_impatient();
    struct client *other = client_connect(server);

    (void)state;
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        struct client *client = keep_busy(server, other, scripts[i]);

        assert_reply(client_connect(server), "SCRIPT KILL", "+OK");
        assert_next_reply(client, "like -ERR Script killed by user with SCRIPT KILL...*");
        assert_reply(client, "EVAL \"return 1\" 0", "1");
    }
}

static void a_busy_script_leaves_its_pipeline_and_others_transactions_whole(void **state)
{
    struct server *server = server_start(SNUG, ARGV("--lua-time-limit", "10"));
    struct client *client = client_connect(server);
    struct client *other = client_connect(server);
    const char *pipeline = "ECHO before\r\nEVAL \"while true do end\" 0\r\nECHO after\r\n";

    (void)state;
    client_write(client, pipeline, strlen(pipeline));
    wait_until(is_busy(other));
    client_close(client_connect(server));
    assert_reply(other, "MULTI", "+OK");
    assert_reply(other, "SET a 1", BUSY);
    assert_reply(client_connect(server), "SCRIPT KILL", "+OK");
    assert_next_reply(client, "\"before\"");
    assert_next_reply(client, "like -ERR Script killed*");
    assert_next_reply(client, "\"after\"");
    assert_reply(other, "SET b 1", "+QUEUED");
    assert_reply(other, "EXEC", "like -EXECABORT *");
}

static void a_loop_of_slow_library_calls_is_noticed_within_a_few_of_them(void **state)
{
    struct server *server = start_impatient();
    struct client *other = client_connect(server);
    struct client *client = client_connect(server);

    (void)state;
    /* Its instructions are too few for the hook's count. */
    client_send(client,
                "EVAL \"local text = ('a'):rep(8000) for i = 1, 50 do text:find('a*b') end\" 0");
    wait_until(is_busy(other));
    assert_reply(other, "SCRIPT KILL", "+OK");
    assert_next_reply(client, "like -ERR Script killed by user with SCRIPT KILL...*");
}

static void killing_a_script_takes_the_password(void **state)
{
    struct server *server = start_impatient();
    struct client *other = client_connect(server);
    struct client *client = client_connect(server);

    (void)state;
    assert_reply(client, "CONFIG SET requirepass secret", "+OK");
    client_send(client, "EVAL \"while true do end\" 0");
    wait_until(is_busy(other));

    struct client *stranger = client_connect(server);
    assert_reply(stranger, "SCRIPT KILL", "like -NOAUTH *");
    assert_reply(stranger, "AUTH secret", "+OK");
    assert_reply(stranger, "SCRIPT KILL", "+OK");
}

static void only_shutdown_stops_a_script_that_has_written_and_none_of_it_is_kept(void **state)
{
    const char *const *options = ARGV("--busy-reply-threshold", "10", "--appendonly", "yes",
                                      "--appendfsync", "always", "--dir", test_folder());
    struct server *server = server_start(SNUG, options);
    struct client *other = client_connect(server);

    (void)state;
    assert_reply(other, "EVAL \"redis.call('set', 'whole', 1)\" 0", "nil");
    keep_busy(server, other, "redis.call('set', 'half', 1) while true do end");
    assert_reply(other, "SCRIPT KILL", "like -UNKILLABLE *");
    assert_reply(other, "SHUTDOWN", BUSY);
    client_send(other, "SHUTDOWN NOSAVE");
    assert_int_equal(process_wait(server->process), 0);
    assert_reply(client_connect(server_start(SNUG, options)), "KEYS *", "[\"whole\"]");
}

static void sigterm_ends_a_busy_script_that_has_not_written(void **state)
{
    struct server *server = start_impatient();

    (void)state;
    keep_busy(server, client_connect(server), "while true do end");
    process_signal(server->process, SIGTERM);
    assert_int_equal(process_wait(server->process), 0);
}

static void a_script_that_takes_too_much_is_stopped_and_its_memory_returns(void **state)
{
    static const char *const cases[][2] = {
        {"local t = {} for i = 1, 1e9 do t[i] = {} end", "like -OOM *"},
        {"local s = 'x' while true do pcall(function() s = s .. s end) end", "like -OOM *"},
        {"return ('x'):rep(1e9)", "like -OOM *"},
        {"cjson.decode('[' .. ('[],'):rep(3e5) .. '1]')", "like -OOM *"},
        {"loadstring(('f()'):rep(5e5))", "like -OOM *"},
        {"local t = {} for i = 1, 20 do t = {t, t} end cjson.encode(t)", "like -OOM *"},
        {"local t = {} for i = 1, 15 do t = {t, t, t, t} end cmsgpack.pack(t)", "like -OOM *"},
        {"local t = {} for i = 1, 60 do t = {t, t} end return t", "like -OOM *"},
        {"local t = {} t[1] = t return t", "like -ERR reached lua stack limit*"},
        {"local t = {} t.map = {a = t} return t", "like -ERR reached lua stack limit*"},
        {"local function f() f() end f()", "like -ERR *stack overflow*"},
        {"local function f() ('a'):gsub('.', f) end f()", "like -ERR *stack overflow*"},
        {"local function f() coroutine.wrap(f)() end f()", "like -*"},
        {"cmsgpack.unpack(string.char(0x91):rep(1e5))", "like -ERR *nested*"},
    };
    struct client *client = client_connect(server_start(SNUG, ARGV("--lua-memory-limit", "8mb")));

    (void)state;
    assert_reply(client, "SCRIPT LOAD \"return 1\"", "?");

    long long before = info_integer(client, "used_memory");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_reply(client, test_format("EVAL \"%s\" 0", cases[i][0]), cases[i][1]);
        assert_reply(client, "EVALSHA e0e1f9fabfc9d4800c877a703b823ac0578ff8db 0", "1");
        assert_true(info_integer(client, "used_memory") < before + (3 << 19));
    }
}

static void the_interpreter_takes_memory_only_while_there_are_scripts(void **state)
{
    struct client *client = client_connect(server_start(SNUG, NULL));
    long long before = info_integer(client, "used_memory");

    (void)state;
    assert_int_equal(info_integer(client, "used_memory_lua"), 0);
    assert_reply(client, "EVAL \"return #('x'):rep(2e7)\" 0", "20000000");
    assert_in_range(info_integer(client, "used_memory_lua"), 10000, 200000);
    assert_in_range(info_integer(client, "used_memory_scripts"), 1, 1000);
    assert_int_equal(info_integer(client, "used_memory_dataset"), 0);
    assert_reply(client, "SCRIPT FLUSH", "+OK");
    assert_int_equal(info_integer(client, "used_memory"), before);
}

static void old_scripts_of_eval_are_evicted_and_loaded_ones_stay(void **state)
{
    struct client *client = client_connect(server_start(SNUG, NULL));
    const char *loaded = test_format("%s", client_call(client, "SCRIPT LOAD \"return 0\"")->text);

    (void)state;
    for (int i = 1; i <= 1000; i++) {
        assert_int_equal(client_call(client, "EVAL \"return %d\" 0", i)->integer, i);
        assert_reply(client, "EVALSHA e0e1f9fabfc9d4800c877a703b823ac0578ff8db 0", "1");
    }
    assert_int_equal(info_integer(client, "number_of_cached_scripts"), 501);
    assert_int_equal(info_integer(client, "evicted_scripts"), 500);
    assert_reply(client, test_format("EVALSHA %s 0", loaded), "0");
}

static void loaded_sources_are_capped(void **state)
{
    struct client *client = client_connect(server_start(SNUG, ARGV("--lua-memory-limit", "1mb")));
    int loaded = 0;

    (void)state;
    while (loaded < 100 &&
           client_call(client, "SCRIPT LOAD \"--%d\"\" \"*30000", loaded)->type == REPLY_BULK)
        loaded++;
    assert_in_range(loaded, 30, 35);
}

static void a_replica_gets_the_effects_that_the_script_chooses(void **state)
{
    struct server *server = server_start(SNUG, NULL);
    struct client *primary = client_connect(server);
    struct client *replica =
        client_connect(server_start(SNUG, ARGV("--replicaof", "127.0.0.1", server->port_text)));

    (void)state;
    wait_until(strcmp(info_text(replica, "master_link_status"), "up") == 0);

    const char *drawn =
        test_format("[\"%s\", nil, \"1\"]",
                    client_call(primary, "EVAL \"redis.call('set', 'a', math.random()) "
                                         "redis.set_repl(redis.REPL_AOF) redis.call('set', 'b', 1) "
                                         "return redis.call('get', 'a')\" 0")
                        ->text);
    assert_reply(primary, "EVAL \"redis.call('set', 'c', 1) error('late')\" 0", "like -ERR *late*");
    assert_reply(primary, "WAIT 1 0", "1");
    assert_reply(replica, "MGET a b c", drawn);
    assert_int_equal(info_integer(replica, "number_of_cached_scripts"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(no_script_can_catch_its_killing),
        TEST(a_busy_script_leaves_its_pipeline_and_others_transactions_whole),
        TEST(a_loop_of_slow_library_calls_is_noticed_within_a_few_of_them),
        TEST(killing_a_script_takes_the_password),
        TEST(only_shutdown_stops_a_script_that_has_written_and_none_of_it_is_kept),
        TEST(sigterm_ends_a_busy_script_that_has_not_written),
        TEST(a_script_that_takes_too_much_is_stopped_and_its_memory_returns),
        TEST(the_interpreter_takes_memory_only_while_there_are_scripts),
        TEST(old_scripts_of_eval_are_evicted_and_loaded_ones_stay),
        TEST(loaded_sources_are_capped),
        TEST(a_replica_gets_the_effects_that_the_script_chooses),
    };

    return RUN_TESTS(tests);
}
