/* `snug doctor` as a command: what it reads, what it leaves alone, and what it keeps to itself. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/doctor.h"

#define DOCTOR(...) process_run(ARGV(build_path("bin/snug"), "doctor", __VA_ARGS__))

static const char *contents(const char *path)
{
    return process_stdout(process_run(ARGV("cat", path)));
}

static const char *server_field(const json_t *report, const char *key)
{
    return text_in(json_object_get(report, "server"), key);
}

static void fragment(struct client *client)
{
    for_each(client, 60000, "call('set', 'secret-name:' .. i, pad(400))");
    for_each(client, 60000, "if i % 3 > 0 then call('del', 'secret-name:' .. i) end");
    assert_reply(client, "MEMORY PURGE", "+OK");
}

static void the_report_has_a_verdict_a_ledger_and_commands_to_paste(void **state)
{
    struct server *server = server_start(REDIS_8, NULL);

    (void)state;
    fragment(client_connect(server));

    struct process *doctor = DOCTOR("-p", server->port_text);
    const char *text = process_stdout(doctor);
    assert_int_equal(process_wait(doctor), 1);
    assert_memory_equal(text, "WARNING: ", strlen("WARNING: "));
    assert_contains(text, "holes in slabs");
    assert_contains(text, "unexplained");
    assert_contains(text, "\n      CONFIG SET activedefrag yes\n");
    assert_contains(text, "To undo, set");
    assert_contains(text, "secret-name:*");
    assert_null(strchr(text, '\033'));
}

static void colour_is_for_terminals_that_want_it(void **state)
{
    struct server *server = server_start(SNUG, NULL);
    static const char *const settings[] = {"NO_COLOR=", "NO_COLOR=1"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        struct process *doctor =
            process_start(ARGV("env", "TERM=xterm", settings[i], build_path("bin/snug"), "doctor",
                               "-s", server->socket_path, "--interval", "0.01"),
                          (struct process_options){.terminal = true});

        assert_int_equal(process_wait(doctor), 0);
        assert_contains(process_stdout(doctor), "HEALTHY");
        assert_int_equal(strchr(process_stdout(doctor), '\033') != NULL, i == 0);
    }
}

static void it_writes_nothing_and_makes_no_errors(void **state)
{
    (void)state;
    for (enum server_kind kind = SNUG; kind < SERVER_KINDS; kind++) {
        struct server *server = server_start(kind, NULL);
        struct client *client = client_connect(server);

        for_each(client, 100, "call('set', i, i); call('hset', 'h' .. i, i, i)");

        long long changes = info_integer(client, "rdb_changes_since_last_save");
        assert_string_equal(server_field(doctor_visit(server, NULL), "local"), "true");
        assert_int_equal(info_integer(client, "rdb_changes_since_last_save"), changes);
        assert_int_equal(info_integer(client, "total_error_replies"), 0);
        assert_null(strstr(client_call(client, "INFO commandstats")->text, "config|set"));
    }
}

static void with_info_alone_it_says_what_it_could_not_check(void **state)
{
    struct server *server = server_start(VALKEY_9, NULL);
    struct client *client = client_connect(server);

    (void)state;
    fragment(client);
    assert_reply(client, "ACL SETUSER viewer on >pw +info +ping", "+OK");

    json_t *report = doctor_visit(server, ARGV("--user", "viewer", "-a", "pw"));
    assert_troubles(report, "fragmentation");
    assert_contains(text_in(finding(report, "fragmentation"), "remedy"), "CONFIG is blocked");
    assert_contains(text_in(report_item(report, "unchecked", "id", "big-keys"), "why"), "NOPERM");
    assert_contains(text_in(report, "verdict"), "could not run");
}

static void no_output_holds_a_password_and_redact_masks_names(void **state)
{
    struct server *server =
        server_start(REDIS_8, ARGV("--requirepass", "hunter2", "--masterauth", "hunter3"));
    struct client *client = client_connect(server);
    const char *path = file_with("");

    (void)state;
    assert_reply(client, "AUTH hunter2", "+OK");
    assert_reply(client, "CLIENT SETNAME secret-client", "+OK");
    fragment(client);

    const char *url = test_format("redis://:hunter2@127.0.0.1:%d", server->port);
    const char *text = process_stdout(DOCTOR("-u", url, "--save", path));
    assert_null(strstr(text, "hunter"));
    assert_null(strstr(contents(path), "hunter"));
    assert_contains(contents(path), "secret-name");

    text = process_stdout(DOCTOR("-u", url, "--save", path, "--redact"));
    assert_contains(text, "<pattern 1>");
    for (const char *const *secret = ARGV("secret", "127.0.0.1"); *secret; secret++) {
        assert_null(strstr(text, *secret));
        assert_null(strstr(contents(path), *secret));
    }
}

static void a_saved_snapshot_gives_the_same_report(void **state)
{
    struct server *server = server_start(REDIS_7, NULL);
    const char *path = file_with("");

    (void)state;
    fragment(client_connect(server));

    json_t *live = doctor_visit(server, ARGV("--save", path));
    assert_true(json_equal(live, doctor_run(ARGV("--file", path))));
}

static void two_files_are_compared_in_the_order_of_their_times(void **state)
{
    const char *earlier = file_with("uptime_in_seconds:5000\nused_memory:100000000\n"
                                    "used_memory_rss:110000000\n");
    const char *later = file_with("uptime_in_seconds:6000\nused_memory:100000000\n"
                                  "used_memory_rss:320000000\n");

    (void)state;
    assert_contains(process_stdout(DOCTOR("--file", earlier, "--file", later)), "+200 MB");
    assert_contains(process_stdout(DOCTOR("--file", later, "--file", earlier)), "+200 MB");
}

/* A proxy that rewrites nothing: the pid in INFO is right, but is not shown to be. */
static void proc_is_not_read_through_a_tunnel(void **state)
{
    struct server *server = server_start(SNUG, NULL);
    const char *path = test_format("%s/tunnel", test_folder());
    const char *socat = test_require("/usr/bin/socat", "apt-get install socat");

    (void)state;
    process_start(ARGV(socat, test_format("UNIX-LISTEN:%s", path),
                       test_format("TCP:127.0.0.1:%d", server->port)),
                  (struct process_options){0});
    wait_until(access(path, F_OK) == 0);

    json_t *report = doctor_run(ARGV("-s", path));
    assert_string_equal(server_field(report, "local"), "false");
    assert_contains(text_in(report_item(report, "unchecked", "id", "swap"), "why"), "not shown");
    assert_contains(text_in(report, "sizing"), "--memory-limit");
    assert_string_equal(text_in(report, "maxmemory"), "null");
}

static void what_cannot_be_diagnosed_exits_with_3(void **state)
{
    struct server *server = server_start(SNUG, ARGV("--requirepass", "pw"));
    const char *closed = test_format("%d", reserve_port());
    struct {
        struct process *doctor;
        const char *message;
    } runs[] = {
        {DOCTOR("-p", closed), "refused"},
        {DOCTOR("-p", server->port_text), "password"},
        {DOCTOR("-p", server->port_text, "-a", "wrong"), "password"},
        {DOCTOR("--file", file_with("Dear all,\nour cache is too large.\n")), "input"},
        /* An empty label, so that no name server is asked. */
        {DOCTOR("-h", "no..such"), "unknown host"},
        {process_run(ARGV("sh", "-c", "$0 doctor --help > /dev/full", build_path("bin/snug"))),
         "cannot write"},
        {DOCTOR("--all", "--no-keys"), "only one of"},
        {DOCTOR("--memory-limit", "lots"), "--memory-limit"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        assert_int_equal(process_wait(runs[i].doctor), 3);
        assert_contains(process_stderr(runs[i].doctor), runs[i].message);
    }
}

static void a_redacted_failure_keeps_its_cause_and_not_its_address(void **state)
{
    const char *text =
        process_stdout(DOCTOR("-p", test_format("%d", reserve_port()), "--json", "--redact"));

    (void)state;
    assert_contains(text, "Connection refused");
    assert_null(strstr(text, "127.0.0.1"));
}

static void a_server_that_is_loading_is_not_diagnosed(void **state)
{
    struct server *server = server_start(
        REDIS_7, ARGV("--enable-debug-command", "yes", "--key-load-delay", "100000",
                      "--loading-process-events-interval-bytes", "1024", "--rdbcompression", "no"));
    struct client *client = client_connect(server), *watcher = client_connect(server);

    (void)state;
    for_each(client, 2000, "call('set', i, pad(2000))");
    client_send(client, "DEBUG RELOAD");
    wait_until(info_integer(watcher, "loading") == 1);

    struct process *doctor = DOCTOR("-p", server->port_text, "--timeout", "30");
    assert_int_equal(process_wait(doctor), 3);
    assert_contains(process_stderr(doctor), "still loading");
    server_kill(server);
}

static void a_server_on_ipv6_is_found_to_be_local(void **state)
{
    struct server *server = server_start(SNUG, NULL);

    (void)state;
    if (!strstr(contents("/proc/net/if_inet6"), "00000000000000000000000000000001"))
        test_skip("this machine has no ::1");
    assert_string_equal(
        server_field(doctor_run(ARGV("-h", "::1", "-p", server->port_text)), "local"), "true");
}

static struct client *start_node(struct server **node, int first_slot, int last_slot)
{
    const char *bus = test_format("%d", reserve_port());

    *node = server_start(REDIS_8, ARGV("--cluster-enabled", "yes", "--cluster-port", bus));

    struct client *client = client_connect(*node);
    assert_reply(client, test_format("CLUSTER ADDSLOTSRANGE %d %d", first_slot, last_slot), "+OK");
    return client;
}

static void a_cluster_is_reported_node_by_node_with_its_skew(void **state)
{
    struct server *nodes[3];
    struct client *clients[] = {start_node(&nodes[0], 0, 5460), start_node(&nodes[1], 5461, 10922),
                                start_node(&nodes[2], 10923, 16383)};

    (void)state;
    for (size_t i = 1; i < 3; i++) {
        const char *bus = client_call(clients[i], "CONFIG GET cluster-port")->elements[1].text;

        assert_reply(clients[0], test_format("CLUSTER MEET 127.0.0.1 %d %s", nodes[i]->port, bus),
                     "+OK");
    }
    for (size_t i = 0; i < 3; i++)
        wait_until(strstr(client_call(clients[i], "CLUSTER INFO")->text, "cluster_state:ok"));
    for (int i = 0; i < 300; i++)
        assert_reply(clients[2], test_format("SET {a}%d \"v\"*60000", i), "+OK");

    json_t *report = doctor_visit(nodes[0], NULL);
    assert_int_equal(json_array_size(json_object_get(report, "nodes")), 3);
    assert_troubles(report, "cluster-skew");
    assert_contains(text_in(finding(report, "cluster-skew"), "node"), nodes[2]->port_text);
    assert_null(json_object_get(doctor_visit(nodes[0], ARGV("--no-cluster")), "nodes"));

    process_signal(nodes[1]->process, SIGKILL);
    process_wait(nodes[1]->process);
    report = doctor_visit(nodes[0], NULL);
    assert_troubles(report, "cluster-skew");
    assert_contains(text_in(report_item(report, "unchecked", "id", "all"), "node"),
                    nodes[1]->port_text);
    assert_contains(process_stdout(DOCTOR("-p", nodes[0]->port_text)), "unreachable");
}

static void migrate_names_what_snug_lacks(void **state)
{
    (void)state;
    for (enum server_kind kind = VALKEY_9; kind < SERVER_KINDS; kind++) {
        struct server *server = server_start(kind, NULL);
        struct client *client = client_connect(server);

        for_each(client, 100, "call('set', i, i); call('zadd', 'z', i, i)");
        assert_troubles(doctor_visit(server, ARGV("--migrate")), "");
        client_call(client, "XADD events * a b");
        client_call(client, "XLEN events");
        assert_reply(client, "ACL SETUSER app on >pw ~* +@all -psync", "+OK");

        json_t *report = doctor_visit(
            server, ARGV("--migrate", "--user", "app", "-a", "pw", "--memory-limit", "1mb"));
        assert_troubles(report,
                        "foreign-commands foreign-types fork-headroom needs-users sync-blocked");
        assert_contains(text_in(finding(report, "foreign-types"), "evidence"), "events");
        assert_contains(text_in(finding(report, "foreign-commands"), "evidence"), "link: xadd.");
        assert_contains(text_in(finding(report, "foreign-commands"), "evidence"), "move: xlen.");
    }
    assert_troubles(doctor_visit(server_start(REDIS_7, ARGV("--rename-command", "PSYNC", "")),
                                 ARGV("--migrate")),
                    "sync-blocked");
}

static void a_dump_is_loaded_into_a_private_snug(void **state)
{
    struct server *server = server_start(REDIS_7, NULL);
    struct client *client = client_connect(server);
    const char *path = test_format("%s/dump.rdb", server->folder);

    (void)state;
    for_each(client, 50000, "call('set', 'user:' .. i, pad(100))");
    assert_reply(client, "SAVE", "+OK");

    json_t *report = doctor_run(ARGV("--file", path));
    const json_t *dump = json_object_get(report, "dump");
    double used = (double)info_integer(client, "used_memory");
    assert_in_range(number_in(dump, "used_mem"), 0.95 * used, 1.05 * used);
    assert_in_range(number_in(dump, "snug_used_memory"), 50000 * 110, used);
    assert_int_equal(number_in(report_item(report, "patterns", "pattern", "user:*"), "keys"),
                     50000);

    client_call(client, "XADD events * a b");
    assert_reply(client, "SAVE", "+OK");

    struct process *doctor = DOCTOR("--file", path);
    assert_int_equal(process_wait(doctor), 3);
    assert_contains(process_stderr(doctor), "events");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_report_has_a_verdict_a_ledger_and_commands_to_paste),
        TEST(colour_is_for_terminals_that_want_it),
        TEST(it_writes_nothing_and_makes_no_errors),
        TEST(with_info_alone_it_says_what_it_could_not_check),
        TEST(no_output_holds_a_password_and_redact_masks_names),
        TEST(a_saved_snapshot_gives_the_same_report),
        TEST(two_files_are_compared_in_the_order_of_their_times),
        TEST(proc_is_not_read_through_a_tunnel),
        TEST(what_cannot_be_diagnosed_exits_with_3),
        TEST(a_redacted_failure_keeps_its_cause_and_not_its_address),
        TEST(a_server_that_is_loading_is_not_diagnosed),
        TEST(a_server_on_ipv6_is_found_to_be_local),
        TEST(a_cluster_is_reported_node_by_node_with_its_skew),
        TEST(migrate_names_what_snug_lacks),
        TEST(a_dump_is_loaded_into_a_private_snug),
    };

    return RUN_TESTS(tests);
}
