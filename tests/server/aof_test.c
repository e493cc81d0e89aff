/* The append-only file of a running server: what it holds, rewriting it, and a disk that fails. */
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#include "tests/support/logged.h"

#define ALWAYS ARGV("--appendfsync", "always")

struct site {
    const char *folder;
    struct server *server;
    struct client *client;
};

static struct site open_site(const char *folder, const char *const options[])
{
    struct server *server = logged_start(SNUG, folder, options);
    return (struct site){folder, server, client_connect(server)};
}

static struct client *crash_and_restart(struct site *site)
{
    server_kill(site->server);
    *site = open_site(site->folder, NULL);
    return site->client;
}

/* The increments as "|SET k v|DEL k", with each time as T. */
static const char *commands_in(const struct site *site)
{
    return shell_in(site->folder,
                    "cat appendonlydir/*.incr.aof | tr -d '\\r' | grep -v '^\\$' | tr '\\n' ' ' | "
                    "sed -E 's/ ?\\*[0-9]+ /|/g; s/[0-9]{13}/T/g; s/ $//'");
}

static const char *files_in(const struct site *site)
{
    return shell_in(site->folder, "cd appendonlydir; echo -n *");
}

static void run_all(struct client *client, const char *const commands[])
{
    for (; *commands; commands++)
        client_call(client, "%s", *commands);
}

static void rewrite(struct client *client)
{
    assert_reply(client, "BGREWRITEAOF", "+Background append only file rewriting started");
    await_rewrite(client);
}

static void limit_file_size(const struct site *site, rlim_t bytes)
{
    assert_int_equal(prlimit(process_id(site->server->process), RLIMIT_FSIZE,
                             &(struct rlimit){bytes, RLIM_INFINITY}, NULL),
                     0);
}

/* Well above the size of the server's own output, which goes to a file too. */
enum {
    DISK_SIZE = 100000
};

/* ---- What is logged */

static void only_effects_are_logged_and_in_forms_that_do_not_age(void **state)
{
    (void)state;
    struct site site = open_site(test_folder(), NULL);
    run_all(site.client,
            ARGV("GET k", "DEL k", "SET k 1 EX 100 GET", "SET k 2 NX", "incr k", "LPUSH k x",
                 "PUBLISH c m", "EXPIRE k 200 GT", "INCRBYFLOAT k 0.5", "SELECT 3", "SADD s a",
                 "SPOP s", "MULTI", "GET k", "HSETEX h FIELDS 1 f 1", "EXEC", "MULTI",
                 "HEXPIRE h 100 FIELDS 2 f g", "SELECT 0", "GETDEL k", "EXEC", "SWAPDB 0 3",
                 "FLUSHDB"));
    assert_string_equal(
        commands_in(&site),
        "|SELECT 0|SET k 1 PXAT T|incr k|PEXPIREAT k T|SET k 2.5 KEEPTTL|SELECT 3|SADD s a|SREM s a"
        "|HSET h f 1|MULTI|HPEXPIREAT h T FIELDS 1 f|SELECT 0|DEL k|EXEC|SWAPDB 0 3|FLUSHDB");
}

static void what_expires_is_deleted_before_the_command_that_found_it(void **state)
{
    (void)state;
    struct site site = open_site(test_folder(), ARGV("--enable-debug-command", "yes"));
    run_all(site.client, ARGV("DEBUG SET-ACTIVE-EXPIRE 0", "PSETEX k 1 5",
                              "HSETEX h PX 1 FIELDS 1 f 5", "PSETEX last 1 x"));
    wait_until(client_call(site.client, "EXISTS last")->integer == 0);
    run_all(site.client, ARGV("INCR k", "HDEL h g"));
    assert_contains(commands_in(&site), "|DEL last|MULTI|DEL k|INCR k|EXEC|HDEL h f");
    assert_null(strstr(commands_in(&site), "HDEL h g"));
}

static void a_script_is_logged_as_its_effects_whole_or_not_at_all(void **state)
{
    (void)state;
    struct site site = open_site(test_folder(), ARGV("--busy-reply-threshold", "1"));
    struct client *other = client_connect(site.server);
    assert_reply(site.client,
                 "EVAL \"redis.call('incr', 'n'); redis.call('setex', 'k', 100, 'v')\" 0", "nil");
    client_send(site.client, "EVAL \"redis.call('incr', 'n'); while true do end\" 0");
    wait_until(client_call(other, "GET n")->type == REPLY_ERROR);
    client_send(other, "SHUTDOWN NOSAVE");
    assert_int_equal(process_wait(site.server->process), 0);
    assert_string_equal(commands_in(&site), "|SELECT 0|MULTI|incr n|SET k v PXAT T|EXEC");
}

static void a_deadline_that_was_lifted_does_not_strike_in_the_replay(void **state)
{
    (void)state;
    struct site site = open_site(test_folder(), NULL);
    run_all(site.client, ARGV("MULTI", "PSETEX k 200 1", "PSETEX gone 200 1",
                              "HSETEX h PX 200 FIELDS 1 f 1", "BGREWRITEAOF", "EXEC"));
    run_all(site.client, ARGV("MULTI", "INCR k", "PERSIST k", "HPERSIST h FIELDS 1 f"));
    struct reply *reply = client_call(site.client, "EXEC");
    if (!reply->elements[1].integer)
        test_skip("the machine is too busy to beat a deadline of 200 ms");
    wait_until(client_call(site.client, "EXISTS gone")->integer == 0);
    crash_and_restart(&site);
    assert_reply(site.client, "MGET k gone", "[\"2\", nil]");
    assert_reply(site.client, "HGET h f", "\"1\"");
}

static void an_acknowledged_write_outlives_the_process_in_every_mode(void **state)
{
    (void)state;
    struct site site = open_site(test_folder(), NULL);
    const char *const *modes = ARGV("always", "everysec", "no");
    for (int i = 0; modes[i]; i++) {
        assert_reply(site.client, test_format("CONFIG SET appendfsync %s", modes[i]), "+OK");
        assert_int_equal(client_call(site.client, "INCR n")->integer, i + 1);
        crash_and_restart(&site);
    }
    assert_reply(site.client, "GET n", "\"3\"");
    assert_int_equal(info_integer(site.client, "rdb_changes_since_last_save"), 0);
    assert_string_equal(
        files_in(&site),
        "appendonly.aof.1.base.rdb appendonly.aof.1.incr.aof appendonly.aof.manifest");
}

static void long_pipelines_and_blocked_clients_get_their_replies(void **state)
{
    (void)state;
    struct site site = open_site(test_folder(), ALWAYS);
    struct client *waiter = client_connect(site.server);
    client_send(waiter, "BLPOP list 0");
    wait_until(info_integer(site.client, "blocked_clients") == 1);
    for (int i = 0; i < 500; i++)
        client_send(site.client, "SET k \"v\"*20000 GET");
    client_send(site.client, "RPUSH list x");
    client_send(site.client, "QUIT");
    for (int i = 0; i < 500; i++)
        assert_int_equal(client_read(site.client)->length, i ? 20000 : 0);
    assert_next_reply(site.client, "1");
    assert_next_reply(site.client, "+OK");
    assert_true(client_is_closed(site.client));
    assert_next_reply(waiter, "[\"list\", \"x\"]");
    assert_reply(crash_and_restart(&site), "KEYS *", "[\"k\"]");
}

/* ---- Rewriting, and switching on and off */

static void a_rewrite_replaces_the_files(void **state)
{
    (void)state;
    struct site site =
        open_site(test_folder(), ARGV("--appendfilename", "my log", "--appenddirname", "logs"));
    run_all(site.client, ARGV("SELECT 1", "INCR n", "INCR n"));
    rewrite(site.client);
    assert_reply(site.client, "INCR n", "3");
    assert_string_equal(
        shell_in(site.folder, "cd logs; echo *; cat *manifest"),
        "my log.2.base.rdb my log.2.incr.aof my log.manifest\n"
        "file \"my log.2.base.rdb\" seq 2 type b\nfile \"my log.2.incr.aof\" seq 2 type i\n");
    assert_string_equal(test_format("%s\n", info_text(site.client, "aof_current_size")),
                        shell_in(site.folder, "cat logs/*.2.* | wc -c"));
    assert_int_equal(info_integer(site.client, "aof_rewrites"), 1);
    server_kill(site.server);
    site = open_site(site.folder, ARGV("--appendfilename", "my log", "--appenddirname", "logs"));
    assert_reply(site.client, "SELECT 1", "+OK");
    assert_reply(site.client, "GET n", "\"3\"");
}

static void a_rewrite_waits_for_a_transaction_or_another_child(void **state)
{
    (void)state;
    struct site site = open_site(test_folder(), NULL);
    run_all(site.client, ARGV("MULTI", "INCR n", "BGREWRITEAOF", "INCR n"));
    assert_reply(site.client, "EXEC",
                 "[1, +\"Background append only file rewriting scheduled\", 2]");
    await_rewrite(site.client);

    const char pipeline[] = "BGSAVE\r\nBGREWRITEAOF\r\n";
    client_write(site.client, pipeline, strlen(pipeline));
    client_read(site.client);
    assert_next_reply(site.client, "like +Background append only file rewriting s*");
    await_rewrite(site.client);
    assert_int_equal(info_integer(site.client, "aof_rewrites"), 2);
    assert_reply(crash_and_restart(&site), "GET n", "\"2\"");
}

static void a_log_that_has_grown_enough_is_rewritten(void **state)
{
    (void)state;
    struct site site = open_site(test_folder(), ARGV("--auto-aof-rewrite-min-size", "50kb"));
    for (int i = 0; i < 60; i++)
        assert_reply(site.client, "SET k \"v\"*1000", "+OK");
    wait_until(info_integer(site.client, "aof_current_size") < 20000);
    assert_int_equal(info_integer(site.client, "aof_rewrites"), 1);
    assert_reply(crash_and_restart(&site), "STRLEN k", "1000");
}

static void the_log_can_be_switched_on_and_off(void **state)
{
    (void)state;
    struct site site = open_site(test_folder(), ARGV("--appendonly", "no"));
    assert_int_equal(info_integer(site.client, "aof_enabled"), 0);
    run_all(site.client, ARGV("INCR n", "MULTI", "INCR n", "CONFIG SET appendonly yes", "INCR n",
                              "EXEC", "INCR n"));
    await_rewrite(site.client);
    run_all(site.client, ARGV("INCR n", "CONFIG SET appendonly no", "INCR n"));
    assert_int_equal(info_integer(site.client, "mem_aof_buffer"), 0);
    assert_reply(crash_and_restart(&site), "GET n", "\"5\"");

    run_all(site.client,
            ARGV("CONFIG SET appendonly no", "INCR n", "CONFIG SET appendonly yes", "INCR n"));
    await_rewrite(site.client);
    assert_string_equal(
        files_in(&site),
        "appendonly.aof.2.base.rdb appendonly.aof.2.incr.aof appendonly.aof.manifest");
    assert_reply(crash_and_restart(&site), "GET n", "\"7\"");
}

static void a_shutdown_finishes_a_log_that_has_just_been_switched_on(void **state)
{
    (void)state;
    struct site site = open_site(test_folder(), ARGV("--appendonly", "no"));
    const char pipeline[] = "INCR n\r\nCONFIG SET appendonly yes\r\nINCR n\r\nSHUTDOWN\r\n";
    client_write(site.client, pipeline, strlen(pipeline));
    assert_int_equal(process_wait(site.server->process), 0);
    assert_reply(open_site(site.folder, NULL).client, "GET n", "\"2\"");
}

static void a_rewrite_with_the_log_off_leaves_a_base_that_loads(void **state)
{
    (void)state;
    struct site site = open_site(test_folder(), ARGV("--appendonly", "no"));
    assert_reply(site.client, "INCR n", "1");
    rewrite(site.client);
    assert_reply(site.client, "INCR n", "2");
    assert_reply(crash_and_restart(&site), "INCR n", "2");
    assert_reply(crash_and_restart(&site), "GET n", "\"2\"");
}

static void the_log_follows_a_change_of_folder(void **state)
{
    (void)state;
    struct site site = open_site(test_folder(), ARGV("--enable-protected-configs", "yes"));
    site.folder = test_folder();
    run_all(site.client, ARGV("INCR n", test_format("CONFIG SET dir %s", site.folder), "INCR n"));
    await_rewrite(site.client);
    assert_reply(crash_and_restart(&site), "GET n", "\"2\"");
}

/* ---- WAITAOF, and replicas */

static void waitaof_waits_for_the_sync_in_every_mode(void **state)
{
    (void)state;
    struct site site = open_site(test_folder(), NULL);
    const char pipeline[] = "INCR n\r\nWAITAOF 1 0 0\r\n";
    for (const char *const *mode = ARGV("always", "everysec", "no"); *mode; mode++) {
        assert_reply(site.client, test_format("CONFIG SET appendfsync %s", *mode), "+OK");
        client_write(site.client, pipeline, strlen(pipeline));
        client_read(site.client);
        assert_next_reply(site.client, "[1, 0]");
    }
    run_all(site.client, ARGV("MULTI", "INCR n", "WAITAOF 1 0 0"));
    assert_reply(site.client, "EXEC", "[4, [0, 0]]");
    assert_reply(site.client, "WAITAOF 0 1 1", "[0, 0]");
    assert_reply(site.client, "WAITAOF 2 0 0",
                 "-ERR value is out of range, value must between 0 and 1");
    assert_reply(site.client, "CONFIG SET appendonly no", "+OK");
    assert_reply(site.client, "WAITAOF 1 0 0",
                 "like -ERR WAITAOF cannot be used when numlocal is set*");
}

static void a_replica_logs_its_new_data_and_says_how_far(void **state)
{
    (void)state;
    struct site replica = open_site(test_folder(), NULL);
    struct server *primary = server_start(SNUG, NULL);
    struct client *writer = client_connect(primary);
    run_all(replica.client, ARGV("SET old 1"));
    run_all(writer, ARGV("SELECT 5", "INCR n"));
    assert_reply(replica.client, test_format("REPLICAOF 127.0.0.1 %d", primary->port), "+OK");
    assert_reply(writer, "WAIT 1 0", "1");
    assert_reply(writer, "INCR n", "2");
    assert_reply(writer, "WAITAOF 0 1 0", "[0, 1]");
    crash_and_restart(&replica);
    assert_reply(replica.client, "DBSIZE", "0");
    assert_reply(replica.client, "SELECT 5", "+OK");
    assert_reply(replica.client, "GET n", "\"2\"");
}

/* ---- A disk that fails */

static void a_write_that_cannot_be_synced_is_not_acknowledged(void **state)
{
    (void)state;
    struct site site = open_site(test_folder(), ALWAYS);
    assert_reply(site.client, "SET k good", "+OK");
    limit_file_size(&site, DISK_SIZE);
    assert_reply(site.client, "SET big \"x\"*200000",
                 "-MISCONF Errors writing to the AOF file: File too large");
    assert_reply(site.client, "SET k bad", "like -MISCONF *");
    assert_reply(site.client, "GET k", "\"good\"");
    assert_string_equal(info_text(site.client, "aof_last_write_status"), "err");
    assert_true(info_integer(site.client, "mem_aof_buffer") >= 200000);

    /* It may be killed in the middle of another try. */
    crash_and_restart(&site);
    assert_string_equal(commands_in(&site), "|SELECT 0|SET k good");
}

static void each_command_of_a_pipeline_that_meets_the_failure_gets_one_error(void **state)
{
    (void)state;
    struct site site = open_site(test_folder(), ALWAYS);
    const char pipeline[] = "ECHO first\r\nMULTI\r\nINCR n\r\nINCR n\r\nEXEC\r\nINCR n\r\n";
    assert_reply(site.client, "SET big \"x\"*200000", "+OK");
    limit_file_size(&site, DISK_SIZE);
    client_write(site.client, pipeline, strlen(pipeline));
    for (const char *const *reply =
             ARGV("\"first\"", "+OK", "+QUEUED", "+QUEUED", "like -MISCONF *", "like -MISCONF *");
         *reply; reply++)
        assert_next_reply(site.client, *reply);
    assert_reply(site.client, "ECHO last", "\"last\"");
    assert_reply(crash_and_restart(&site), "KEYS *", "[\"big\"]");
}

static void writes_go_on_once_the_disk_has_room(void **state)
{
    (void)state;
    struct site site = open_site(test_folder(), ARGV("--rdbcompression", "no"));
    limit_file_size(&site, DISK_SIZE);
    assert_reply(site.client, "SET big \"x\"*200000", "+OK");
    assert_reply(site.client, "INCR n", "like -MISCONF *");
    assert_reply(site.client, "SHUTDOWN", "-ERR Errors trying to SHUTDOWN. Check logs.");
    limit_file_size(&site, RLIM_INFINITY);
    wait_until(client_call(site.client, "INCR n")->type == REPLY_INTEGER);
    assert_reply(crash_and_restart(&site), "STRLEN big", "200000");
    assert_reply(site.client, "GET n", "\"1\"");
}

static void a_rewrite_gets_a_log_out_of_a_full_file(void **state)
{
    (void)state;
    struct site site = open_site(test_folder(), ALWAYS);
    limit_file_size(&site, DISK_SIZE);
    wait_until(client_call(site.client, "SET k \"x\"*30000")->type == REPLY_ERROR);
    rewrite(site.client);
    wait_until(client_call(site.client, "INCR n")->type == REPLY_INTEGER);
    assert_reply(crash_and_restart(&site), "DBSIZE", "2");
}

static void a_log_that_cannot_be_started_refuses_writes_until_it_can(void **state)
{
    (void)state;
    struct site site = open_site(test_folder(), ARGV("--appendonly", "no"));
    shell_in(site.folder, "touch appendonlydir");
    run_all(site.client, ARGV("INCR n", "CONFIG SET appendonly yes"));
    wait_until(strcmp(info_text(site.client, "aof_last_write_status"), "err") == 0);
    assert_reply(site.client, "INCR n", "like -MISCONF *");
    shell_in(site.folder, "rm appendonlydir");
    wait_until(client_call(site.client, "INCR n")->type == REPLY_INTEGER);
    assert_reply(crash_and_restart(&site), "GET n", "\"2\"");
}

static void a_rewrite_that_fails_leaves_a_good_log(void **state)
{
    (void)state;
    struct site site = open_site(test_folder(), ARGV("--rdbcompression", "no"));
    assert_reply(site.client, "SET big \"x\"*200000", "+OK");
    limit_file_size(&site, DISK_SIZE);
    for (int i = 0; i < 3; i++)
        rewrite(site.client);
    assert_string_equal(info_text(site.client, "aof_last_bgrewrite_status"), "err");
    assert_reply(site.client, "INCR n", "1");
    assert_string_equal(files_in(&site), "appendonly.aof.1.base.rdb appendonly.aof.1.incr.aof "
                                         "appendonly.aof.2.incr.aof appendonly.aof.manifest");
    assert_reply(crash_and_restart(&site), "DBSIZE", "2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(only_effects_are_logged_and_in_forms_that_do_not_age),
        TEST(what_expires_is_deleted_before_the_command_that_found_it),
        TEST(a_script_is_logged_as_its_effects_whole_or_not_at_all),
        TEST(a_deadline_that_was_lifted_does_not_strike_in_the_replay),
        TEST(an_acknowledged_write_outlives_the_process_in_every_mode),
        TEST(long_pipelines_and_blocked_clients_get_their_replies),
        TEST(a_rewrite_replaces_the_files),
        TEST(a_rewrite_waits_for_a_transaction_or_another_child),
        TEST(a_log_that_has_grown_enough_is_rewritten),
        TEST(the_log_can_be_switched_on_and_off),
        TEST(a_shutdown_finishes_a_log_that_has_just_been_switched_on),
        TEST(a_rewrite_with_the_log_off_leaves_a_base_that_loads),
        TEST(the_log_follows_a_change_of_folder),
        TEST(waitaof_waits_for_the_sync_in_every_mode),
        TEST(a_replica_logs_its_new_data_and_says_how_far),
        TEST(a_write_that_cannot_be_synced_is_not_acknowledged),
        TEST(each_command_of_a_pipeline_that_meets_the_failure_gets_one_error),
        TEST(writes_go_on_once_the_disk_has_room),
        TEST(a_rewrite_gets_a_log_out_of_a_full_file),
        TEST(a_log_that_cannot_be_started_refuses_writes_until_it_can),
        TEST(a_rewrite_that_fails_leaves_a_good_log),
    };
    return RUN_TESTS(tests);
}
