/* Between snug servers: the backlog, limits, restarts and shutdowns. */
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#include "tests/support/node.h"

struct pair {
    struct node primary;
    struct node replica;
};

static struct pair start_pair(const char *const primary_options[])
{
    struct pair pair = {node_start(SNUG, primary_options), node_start(SNUG, NULL)};

    node_follow(pair.replica, pair.primary);
    assert_reply(pair.primary.client, "WAIT 1 0", "1");
    return pair;
}

static void thaw(void *process)
{
    process_signal(process, SIGCONT);
}

static void freeze(struct node node)
{
    process_signal(node.server->process, SIGSTOP);
    test_defer(thaw, node.server->process);
}

static void write_megabyte(struct node node)
{
    assert_reply(node.client, "SET big \"x\"*1048576", "+OK");
}

static void assert_syncs(struct node primary, int full, int partial, int refused)
{
    assert_int_equal(info_integer(primary.client, "sync_full"), full);
    assert_int_equal(info_integer(primary.client, "sync_partial_ok"), partial);
    assert_int_equal(info_integer(primary.client, "sync_partial_err"), refused);
}

static void both_ends_describe_the_link(void **state)
{
    struct node primary = node_start(SNUG, ARGV("--requirepass", "secret"));
    struct node replica = node_start(SNUG, ARGV("--slaveof", "localhost", primary.server->port_text,
                                                "--masterauth", "secret", "--replica-announce-ip",
                                                "elsewhere", "--slave-announce-port", "7"));

    (void)state;
    assert_reply(primary.client, "AUTH secret", "+OK");
    assert_reply(primary.client, "WAIT 1 0", "1");
    assert_reply(primary.client, "ROLE", "[\"master\", ?, [[\"elsewhere\", \"7\", ?]]]");
    assert_contains(info_text(primary.client, "slave0"), "ip=elsewhere,port=7,state=online,");
    assert_reply(primary.client, "CLIENT LIST TYPE replica", "like \"id=* flags=S *\"");
    assert_reply(replica.client, "ROLE", "[\"slave\", \"localhost\", ?, \"connected\", ?]");
    assert_reply(replica.client, "CLIENT LIST TYPE master", "like \"id=* flags=M *\"");
    assert_reply(replica.client, "CLIENT KILL TYPE normal", "0");
    assert_reply(replica.client, "CLIENT KILL TYPE master", "1");
    wait_until(info_integer(primary.client, "sync_partial_ok") == 1);
}

static void the_log_names_the_role_of_its_writer(void **state)
{
    struct pair pair = start_pair(NULL);

    (void)state;
    assert_reply(pair.replica.client, "BGSAVE", "+Background saving started");
    wait_until(!info_integer(pair.replica.client, "rdb_bgsave_in_progress"));
    assert_contains(process_stdout(pair.replica.server->process), ":S ");
    assert_contains(process_stdout(pair.replica.server->process), ":C ");
    assert_null(strstr(process_stdout(pair.primary.server->process), ":S "));
}

static void a_replica_beyond_the_backlog_gets_a_full_sync(void **state)
{
    struct pair pair = start_pair(ARGV("--repl-backlog-size", "100kb"));

    (void)state;
    freeze(pair.replica);
    assert_reply(pair.primary.client, "CLIENT KILL TYPE slave", "1");
    write_megabyte(pair.primary);
    assert_in_range(info_integer(pair.primary.client, "repl_backlog_histlen"), 100 << 10,
                    200 << 10);
    thaw(pair.replica.server->process);
    node_catch_up(pair.replica, pair.primary);
    assert_syncs(pair.primary, 2, 0, 1);
    assert_same_data(pair.primary, pair.replica);
}

static void slow_replicas_share_one_buffer_that_evicts_nothing(void **state)
{
    struct pair pair = start_pair(ARGV("--maxmemory", "8mb", "--maxmemory-policy", "allkeys-lru"));
    struct node other = node_start(SNUG, NULL);
    struct client *client = pair.primary.client;

    (void)state;
    node_follow(other, pair.primary);
    freeze(pair.replica);
    freeze(other);
    for (int i = 0; i < 40; i++)
        write_megabyte(pair.primary);
    assert_in_range(info_integer(client, "mem_total_replication_buffers"), 20 << 20, 41 << 20);
    assert_in_range(info_integer(client, "mem_replication_backlog"), 1 << 20, 2 << 20);
    assert_true(info_integer(client, "mem_not_counted_for_evict") > 20 << 20);
    assert_int_equal(info_integer(client, "evicted_keys"), 0);
    assert_reply(client, "WAIT 1 10", "0");

    thaw(pair.replica.server->process);
    assert_reply(client, "WAIT 1 0", "1");
    assert_reply(client, "CONFIG SET client-output-buffer-limit \"replica 4mb 0 0\"", "+OK");
    assert_reply(client, "SET k v", "+OK");
    wait_until(info_integer(client, "mem_clients_slaves") == 0);
    assert_int_equal(info_integer(client, "client_output_buffer_limit_disconnections"), 1);
    assert_int_equal(info_integer(client, "connected_slaves"), 1);
}

static void a_silent_replica_stops_writes_and_then_its_backlog_goes(void **state)
{
    struct pair pair = start_pair(ARGV("--min-replicas-to-write", "1", "--repl-backlog-ttl", "1"));

    (void)state;
    assert_reply(pair.primary.client, "SET k v", "+OK");
    freeze(pair.replica);
    assert_reply(pair.primary.client, "CONFIG SET repl-timeout 1", "+OK");
    wait_until(node_says(pair.primary, "repl_backlog_active", "0"));
    assert_reply(pair.primary.client, "SET k v", "like -NOREPLICAS*");
    assert_int_equal(info_integer(pair.primary.client, "mem_total_replication_buffers"), 0);
}

static void a_replica_that_stays_over_the_soft_limit_is_dropped(void **state)
{
    struct pair pair = start_pair(ARGV("--client-output-buffer-limit", "replica 0 2mb 1"));

    (void)state;
    freeze(pair.replica);
    for (int i = 0; i < 30; i++)
        write_megabyte(pair.primary);
    wait_until(info_integer(pair.primary.client, "client_output_buffer_limit_disconnections") == 1);
    wait_until(info_integer(pair.primary.client, "mem_clients_slaves") == 0);
    thaw(pair.replica.server->process);
    node_catch_up(pair.replica, pair.primary);
    assert_syncs(pair.primary, 2, 0, 1);
}

static void evictions_reach_the_replica(void **state)
{
    struct pair pair = start_pair(ARGV("--maxmemory", "3mb", "--maxmemory-policy", "allkeys-lru"));

    (void)state;
    for (int i = 0; i < 100; i++)
        client_call(pair.primary.client, "SET %d \"x\"*60000", i);
    wait_until(info_integer(pair.primary.client, "current_eviction_exceeded_time") == 0);
    assert_reply(pair.primary.client, "CONFIG SET maxmemory 0", "+OK");
    assert_true(info_integer(pair.primary.client, "evicted_keys") > 0);
    node_catch_up(pair.replica, pair.primary);
    assert_same_data(pair.primary, pair.replica);
}

static void roles_swap_without_a_full_sync(void **state)
{
    struct pair pair = start_pair(NULL);

    (void)state;
    assert_reply(pair.primary.client, "SET k 1", "+OK");
    assert_reply(pair.primary.client, "CONFIG SET repl-ping-replica-period 1000", "+OK");
    node_point_at(pair.primary, pair.replica.server->port);
    node_catch_up(pair.replica, pair.primary);
    assert_reply(pair.replica.client, "REPLICAOF NO ONE", "+OK");
    assert_reply(pair.replica.client, "INCR k", "2");
    node_catch_up(pair.primary, pair.replica);
    assert_reply(pair.primary.client, "GET k", "\"2\"");
    assert_int_equal(info_integer(pair.replica.client, "sync_full"), 0);
}

static void a_primary_that_wrote_on_after_a_promotion_gets_a_full_sync(void **state)
{
    struct pair pair = start_pair(NULL);

    (void)state;
    assert_reply(pair.replica.client, "REPLICAOF NO ONE", "+OK");
    write_megabyte(pair.replica);
    assert_reply(pair.primary.client, "MULTI", "+OK");
    client_call(pair.primary.client, "REPLICAOF 127.0.0.1 %d", pair.replica.server->port);
    assert_reply(pair.primary.client, "SET lost 1", "+QUEUED");
    assert_reply(pair.primary.client, "EXEC", "[+OK, +OK]");
    node_catch_up(pair.primary, pair.replica);
    assert_reply(pair.primary.client, "KEYS *", "[\"big\"]");
}

static struct node restart(struct node node, const char *const options[])
{
    client_send(node.client, "SHUTDOWN SAVE");
    assert_int_equal(process_wait(node.server->process), 0);
    node = node_start(SNUG, options);
    wait_until(node_says(node, "loading", "0"));
    return node;
}

static void a_replica_continues_from_its_dump(void **state)
{
    struct pair pair = start_pair(NULL);

    (void)state;
    assert_reply(pair.primary.client, "SELECT 5", "+OK");
    assert_reply(pair.primary.client, "INCR n", "1");
    node_catch_up(pair.replica, pair.primary);
    pair.replica = restart(pair.replica, ARGV("--dir", pair.replica.server->folder, "--replicaof",
                                              "127.0.0.1", pair.primary.server->port_text));
    assert_reply(pair.primary.client, "INCR n", "2");
    node_catch_up(pair.replica, pair.primary);
    assert_syncs(pair.primary, 1, 1, 0);
    assert_same_data(pair.primary, pair.replica);
}

static void a_replicas_log_holds_its_sync_and_the_stream(void **state)
{
    struct node primary = node_start(SNUG, NULL);
    struct node replica = node_start(SNUG, ARGV("--appendonly", "yes", "--appendfsync", "always"));

    (void)state;
    wait_until(node_says(replica, "loading", "0"));
    assert_reply(replica.client, "SET old 1", "+OK");
    assert_reply(primary.client, "SET synced 1", "+OK");
    node_follow(replica, primary);
    assert_reply(primary.client, "INCR streamed", "1");
    node_catch_up(replica, primary);
    replica = restart(replica, ARGV("--dir", replica.server->folder, "--appendonly", "yes"));
    assert_same_data(primary, replica);
}

static void a_snapshot_that_cannot_be_written_fails_only_the_sync(void **state)
{
    struct node primary = node_start(SNUG, NULL);
    struct node replica = node_start(SNUG, NULL);
    pid_t pid = process_id(primary.server->process);
    struct rlimit limit = {1 << 16, RLIM_INFINITY};

    (void)state;
    assert_reply(primary.client, "CONFIG SET rdbcompression no", "+OK");
    write_megabyte(primary);
    assert_reply(replica.client, "SET old 1", "+OK");
    assert_int_equal(prlimit(pid, RLIMIT_FSIZE, &limit, NULL), 0);
    node_point_at(replica, primary.server->port);
    wait_until(!node_says(replica, "master_link_error", ""));
    assert_contains(process_stdout(primary.server->process), "File too large");
    assert_reply(replica.client, "KEYS *", "[\"old\"]");
    limit.rlim_cur = RLIM_INFINITY;
    assert_int_equal(prlimit(pid, RLIMIT_FSIZE, &limit, NULL), 0);
    node_await_link(replica);
    assert_same_data(primary, replica);
}

/* The key's deadline passes while only a pause keeps it. */
static void expire_unannounced(struct node primary)
{
    assert_reply(primary.client, "MULTI", "+OK");
    assert_reply(primary.client, "SET brief v PX 1", "+QUEUED");
    assert_reply(primary.client, "CLIENT PAUSE 100000 WRITE", "+QUEUED");
    assert_reply(primary.client, "EXEC", "[+OK, +OK]");
    wait_until(client_call(primary.client, "EXISTS brief")->integer == 0);
}

static void replicas_continue_from_a_primarys_dump_unless_it_dropped_keys(void **state)
{
    (void)state;
    for (int dropped = 0; dropped < 2; dropped++) {
        struct pair pair = start_pair(NULL);

        assert_reply(pair.primary.client, "INCR n", "1");
        if (dropped)
            expire_unannounced(pair.primary);
        pair.primary = restart(pair.primary, ARGV("--dir", pair.primary.server->folder));
        assert_reply(pair.primary.client, "INCR n", "2");
        node_follow(pair.replica, pair.primary);
        node_catch_up(pair.replica, pair.primary);
        assert_syncs(pair.primary, dropped, !dropped, dropped);
        assert_same_data(pair.primary, pair.replica);
    }
}

static void a_shutdown_waits_for_replicas_and_can_be_called_off(void **state)
{
    struct pair pair = start_pair(ARGV("--shutdown-timeout", "1000"));
    struct client *stopper = client_connect(pair.primary.server);
    struct client *writer = client_connect(pair.primary.server);

    (void)state;
    freeze(pair.replica);
    for (int i = 0; i < 20; i++)
        write_megabyte(pair.primary);
    client_send(stopper, "SHUTDOWN");
    wait_until(node_says(pair.primary, "blocked_clients", "1"));
    client_send(writer, "SET last yes");
    wait_until(node_says(pair.primary, "blocked_clients", "2"));
    assert_reply(pair.primary.client, "SHUTDOWN ABORT", "+OK");
    assert_next_reply(stopper, "like -ERR Errors trying to SHUTDOWN*");
    assert_next_reply(writer, "+OK");

    process_signal(pair.primary.server->process, SIGTERM);
    wait_until(strstr(process_stdout(pair.primary.server->process), "SIGTERM"));
    thaw(pair.replica.server->process);
    assert_int_equal(process_wait(pair.primary.server->process), 0);
    assert_reply(pair.replica.client, "GET last", "\"yes\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(both_ends_describe_the_link),
        TEST(the_log_names_the_role_of_its_writer),
        TEST(a_replica_beyond_the_backlog_gets_a_full_sync),
        TEST(slow_replicas_share_one_buffer_that_evicts_nothing),
        TEST(a_silent_replica_stops_writes_and_then_its_backlog_goes),
        TEST(a_replica_that_stays_over_the_soft_limit_is_dropped),
        TEST(evictions_reach_the_replica),
        TEST(roles_swap_without_a_full_sync),
        TEST(a_primary_that_wrote_on_after_a_promotion_gets_a_full_sync),
        TEST(a_replica_continues_from_its_dump),
        TEST(a_replicas_log_holds_its_sync_and_the_stream),
        TEST(a_snapshot_that_cannot_be_written_fails_only_the_sync),
        TEST(replicas_continue_from_a_primarys_dump_unless_it_dropped_keys),
        TEST(a_shutdown_waits_for_replicas_and_can_be_called_off),
    };

    return RUN_TESTS(tests);
}
