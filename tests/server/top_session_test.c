/* `snug top` over time: lost servers, actions, several nodes, recordings, plain lines, the demo. */
#include <jansson.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/client.h"
#include "tests/support/screen.h"

#define SNUG_TOP(...) ARGV(build_path("bin/snug"), "top", __VA_ARGS__)

static struct screen *open_top(const struct server *server, const char *options)
{
    struct screen *screen =
        screen_open(80, 24, "snug top -p %d --interval 0.1 %s", server->port, options);

    screen_await(screen, "Activity");
    return screen;
}

static const char *output_of(const char *const argv[])
{
    struct process *process = process_run(argv);

    assert_int_equal(process_wait(process), 0);
    return process_stdout(process);
}

static struct server *start_again(struct server *server)
{
    return server_start(SNUG, ARGV("--port", server->port_text));
}

static void a_stuck_server_does_not_freeze_the_keys(void **state)
{
    struct server *server = server_start(SNUG, NULL);
    struct screen *screen = open_top(server, "--timeout 600");

    (void)state;
    process_signal(server->process, SIGSTOP);
    screen_await(screen, "STALE(.*\n)* Stale for .* slow to answer");
    screen_press(screen, "2");
    screen_await(screen, "Reclaimable");
    screen_quit(screen);
    process_signal(server->process, SIGCONT);
}

static void a_restart_shows_as_a_restart(void **state)
{
    struct server *server = server_start(SNUG, NULL);
    struct screen *screen = open_top(server, "");

    (void)state;
    server_kill(server);
    screen_await(screen, "Stale for .* cannot connect");
    screen_await_no(screen, "u Purge");
    start_again(server);
    assert_false(text_matches(screen_await(screen, "restarted"), "STALE|-[0-9.]+k?/s"));
    screen_await(screen, "╎");
    screen_press(screen, "5");
    screen_await(screen, "Timeline(.*\n)*.*[0-9] .* restart ");
    screen_quit(screen);
}

static void the_timeline_keeps_a_finding_that_has_gone(void **state)
{
    struct server *server = server_start(SNUG, NULL);
    struct client *client = client_connect(server);
    struct screen *screen = open_top(server, "");

    (void)state;
    assert_reply(client, "CONFIG SET maxmemory 1", "+OK");
    assert_int_equal(client_call(client, "SET k v")->type, REPLY_ERROR);
    screen_await(screen, "^ (WARNING|CRITICAL) ");
    screen_press(screen, "5", "o", "/", "refused", "Enter");
    screen_await(screen, "ongoing .* writes-refused");
    screen_press(screen, "Enter");
    screen_await(screen, "Evidence(.*\n)*.*Remedy(.*\n)*.*CONFIG SET");
    assert_reply(client, "CONFIG SET maxmemory 0", "+OK");
    screen_press(screen, "Escape");
    screen_await(screen, "HEALTHY(.*\n)*│ [0-9:]{8}  [0-9:]{8} .* writes-refused");
    screen_press(screen, "v");
    screen_await(screen, "╭ Verdict");
    screen_quit(screen);
}

static void it_ends_with_its_terminal_even_if_deaf_to_hangups(void **state)
{
    struct screen *screen =
        screen_open(80, 24, "trap '' HUP; snug top -p %d", server_start(SNUG, NULL)->port);

    (void)state;
    screen_await(screen, "Activity");

    pid_t top = screen_program(screen);
    kill((pid_t)strtol(screen_fact(screen, "pid"), NULL, 10), SIGKILL);
    wait_until(pid_has_ended(top));
}

static void an_action_is_sent_only_after_a_yes(void **state)
{
    struct server *server = server_start(SNUG, ARGV("--active-defrag-cycle-min", "20"));
    struct client *client = client_connect(server);
    struct screen *screen = open_top(server, "");

    (void)state;
    screen_press(screen, "d");
    screen_await(screen, "│ CONFIG SET activedefrag no +│");
    screen_press(screen, "Enter", "n", "u", "y");
    screen_await(screen, "MEMORY PURGE: OK");
    assert_reply(client, "CONFIG GET activedefrag", "[\"activedefrag\", \"yes\"]");

    screen_press(screen, "d", "y");
    screen_await(screen, "state +off");
    assert_reply(client, "CONFIG GET activedefrag", "[\"activedefrag\", \"no\"]");
    screen_press(screen, "b", "0", "Enter", "BSpace", "1x2", "Enter");
    screen_await(screen, "CONFIG SET active-defrag-cycle-max 12 active-defrag-cycle-min 12");
    screen_press(screen, "y");
    screen_await(screen, "of 12%");
    screen_press(screen, "p", "y");
    screen_await(screen, "MEMORY DEFRAG: OK");
    screen_quit(screen);
}

static void an_answer_names_its_own_command(void **state)
{
    struct screen *screen = open_top(server_start(SNUG, NULL), "");

    (void)state;
    screen_press(screen, "uyd");
    assert_contains(screen_await(screen, ": OK"), "MEMORY PURGE: OK");
    screen_press(screen, "n");
    screen_quit(screen);
}

static void over_tls_it_connects_again_without_asking_for_the_passphrase(void **state)
{
    const char *pem = make_certificate("localhost"), *key = test_format("%s.key", pem);
    int port = reserve_port();
    struct client *client = client_connect(
        server_start(REDIS_7, ARGV("--tls-port", test_format("%d", port), "--tls-cert-file", pem,
                                   "--tls-key-file", pem, "--tls-ca-cert-file", pem)));

    (void)state;
    output_of(
        ARGV("openssl", "pkey", "-in", pem, "-out", key, "-aes128", "-passout", "pass:sesame"));

    struct screen *screen = screen_open(
        80, 24, "snug top -u rediss://127.0.0.1:%d --cacert %s --cert %s --key %s --interval 0.1",
        port, pem, pem, key);
    screen_await(screen, "pass phrase");
    screen_press(screen, "sesame", "Enter");
    screen_await(screen, " 0 keys");
    assert_reply(client, "CLIENT KILL TYPE normal", "1");
    assert_reply(client, "MSET a 1 b 2", "+OK");
    screen_await(screen, " 2 keys");
    screen_quit(screen);
}

static void read_only_removes_the_actions(void **state)
{
    struct server *server = server_start(SNUG, NULL);
    struct screen *screen = open_top(server, "--read-only");

    (void)state;
    screen_await_no(screen, "d Defrag|u Purge");
    screen_press(screen, "d", "y", "?");
    assert_null(strstr(screen_await(screen, "Nothing here changes a server"), "Switch"));
    assert_reply(client_connect(server), "CONFIG GET activedefrag", "[\"activedefrag\", \"yes\"]");
    screen_press(screen, "q");
    screen_quit(screen);
}

static void a_peer_is_offered_what_it_has_and_may_refuse(void **state)
{
    struct server *server = server_start(VALKEY_9, NULL);
    struct screen *screen = open_top(server, "");

    (void)state;
    screen_await(screen, "d Defrag  b Budget  u Purge");
    assert_reply(client_connect(server), "ACL SETUSER default -memory|purge", "+OK");
    screen_press(screen, "p");
    screen_await(screen, "would not accept");
    screen_press(screen, "u", "y");
    screen_await(screen, "MEMORY PURGE: NOPERM");
    screen_quit(screen);
}

static void several_servers_are_listed_and_opened(void **state)
{
    struct server *first = server_start(SNUG, NULL), *second = server_start(SNUG, NULL);
    struct screen *screen = screen_open(
        80, 24, "snug top -u redis://127.0.0.1:%d -u redis://127.0.0.1:%d -u redis://127.0.0.1:%d",
        first->port, second->port, reserve_port());

    (void)state;
    assert_reply(client_connect(second), "MSET a 1 b 2 c 3", "+OK");
    screen_await(screen, "healthy.*\n.*healthy.*\n.*down: ");
    screen_press(screen, "Down", "Enter");
    screen_await(screen, test_format("^ snug top .*:%d(.*\n)*.* 3 keys", second->port));
    screen_press(screen, "BSpace", "Down", "Enter");
    screen_await(screen, "Waiting for the server");
    screen_quit(screen);
}

static size_t count_lines(const char *text)
{
    size_t lines = 0;

    for (; *text; text++)
        lines += *text == '\n';
    return lines;
}

static void a_recording_is_appended_to_and_replayed_though_cut(void **state)
{
    struct server *server = server_start(SNUG, NULL);
    const char *path = test_format("%s/record.jsonl", test_folder());
    const char *lines = output_of(
        SNUG_TOP("-p", server->port_text, "--record", path, "--count", "3", "--interval", "0.05"));

    (void)state;
    assert_int_equal(count_lines(lines), 4);
    assert_string_equal(output_of(SNUG_TOP("--replay", path, "--count", "3")), lines);

    assert_reply(client_connect(server), "MSET a 1 b 2", "+OK");
    struct screen *screen = open_top(server, test_format("--record %s", path));
    screen_await(screen, " REC ");
    wait_until(count_lines(output_of(ARGV("cat", path))) > 6);
    screen_quit(screen);
    output_of(ARGV("truncate", "-s", "-100", path));

    screen = screen_open(80, 24, "snug top --replay %s", path);
    screen_await(screen, "cut, and skipped: 1");
    screen_press(screen, "Space", "g");
    screen_await(screen, "PAUSED(.*\n)*.* 0 keys");
    screen_press(screen, "G");
    screen_await(screen, " 2 keys(.*\n)*.*the end");
    screen_press(screen, "<");
    screen_await(screen, " 0 keys");
    screen_press(screen, "+", "+", "+", "Space");
    screen_await(screen, "REPLAY(.*\n)*.* 2 keys");
    screen_quit(screen);
    output_of(ARGV(build_path("bin/snug"), "doctor", "--file", path));
}

static void json_lines_tell_of_a_loss_and_a_restart(void **state)
{
    struct server *server = server_start(SNUG, NULL);
    struct process *top =
        process_start(SNUG_TOP("-p", server->port_text, "--json", "--interval", "0.05"),
                      (struct process_options){0});

    (void)state;
    wait_until(count_lines(process_stdout(top)) >= 2);
    server_kill(server);
    wait_until(strstr(process_stdout(top), "\"status\":\"stale\""));
    start_again(server);
    wait_until(text_matches(process_stdout(top), "\"restarted\":true.*\n"));

    char *rest = test_format("%s", process_stdout(top));
    for (bool restarted = false; !restarted;) {
        json_t *line = json_loads(strsep(&rest, "\n"), 0, NULL);
        json_t *rate = json_object_get(line, "commands_per_second");

        assert_non_null(line);
        restarted = json_is_true(json_object_get(line, "restarted"));
        assert_true(restarted ? json_is_null(rate) : json_number_value(rate) >= 0);
        assert_true(json_object_get(line, "error") ||
                    json_integer_value(json_object_get(line, "used_memory")) > 0);
        json_decref(line);
    }
}

static void a_closed_pipe_ends_it_quietly(void **state)
{
    struct process *shell =
        process_run(ARGV("sh", "-c", "\"$0\" top -p $1 --interval 0.05 | head -2",
                         build_path("bin/snug"), server_start(SNUG, NULL)->port_text));

    (void)state;
    assert_true(
        text_matches(process_stdout(shell), "^time +used +rss +ratio.*\n[0-9:]{8} .* healthy$"));
    assert_string_equal(process_stderr(shell), "");
}

static void what_cannot_work_is_explained(void **state)
{
    const char *port = server_start(SNUG, NULL)->port_text;
    const char *locked = server_start(SNUG, ARGV("--requirepass", "secret"))->port_text;
    const struct {
        const char *const *argv;
        const char *message;
    } runs[] = {
        {SNUG_TOP("-p", test_format("%d", reserve_port())), "cannot connect"},
        {SNUG_TOP("-p", locked), "needs a password"},
        {SNUG_TOP("-p", port, "--interval", "0.001"), "--interval must be"},
        {SNUG_TOP("-p", port, "--replay", "file"), "--replay goes with neither"},
        {SNUG_TOP("-p", port, "--record", "no/such/folder"), "no/such/folder"},
        {SNUG_TOP("--replay", source_path("LICENSE")), "no snapshot"},
        {ARGV(build_path("bin/snug"), "demo", "--server", "./no-such-server"), "no-such-server"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        struct process *process = process_run(runs[i].argv);

        assert_int_equal(process_wait(process), 2);
        assert_contains(process_stderr(process), runs[i].message);
    }
}

static bool is_empty(const char *folder)
{
    return !*output_of(ARGV("ls", "-A", folder));
}

static void without_a_terminal_the_demo_tells_one_round(void **state)
{
    const char *folder = test_folder();
    const char *story = output_of(ARGV("env", test_format("TMPDIR=%s", folder),
                                       build_path("bin/snug"), "demo", "--scale", "0.1"));

    (void)state;
    assert_true(text_matches(
        story, "Deleting(.*\n)*Defrag is on(.*\n)*The doctor's report(.*\n)*.*holes in slabs"));
    assert_true(is_empty(folder));
}

static void the_demo_leaves_nothing_however_it_ends(void **state)
{
    static const int signals[] = {0, SIGTERM, SIGKILL};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        const char *folder = test_folder();
        struct screen *screen = screen_open(80, 24, "TMPDIR=%s snug demo --scale 0.02", folder);

        screen_await(screen, "snug demo .*(.*\n)*.*Activity(.*\n)* (Writing|Deleting|The data)");

        const char *info =
            output_of(ARGV("sh", "-c", "redis-cli -s \"$0\"/*/socket INFO server", folder));
        const char *server =
            test_format("/proc/%ld", strtol(strstr(info, "process_id:") + 11, NULL, 10));
        if (signals[i])
            kill(screen_program(screen), signals[i]);
        else
            screen_press(screen, "q");
        if (signals[i] == SIGKILL)
            wait_until(is_empty(folder));
        else
            screen_await_exit(screen, signals[i] ? 128 + signals[i] : 0);
        assert_true(is_empty(folder));
        assert_int_not_equal(access(server, F_OK), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_stuck_server_does_not_freeze_the_keys),
        TEST(a_restart_shows_as_a_restart),
        TEST(the_timeline_keeps_a_finding_that_has_gone),
        TEST(it_ends_with_its_terminal_even_if_deaf_to_hangups),
        TEST(an_action_is_sent_only_after_a_yes),
        TEST(an_answer_names_its_own_command),
        TEST(over_tls_it_connects_again_without_asking_for_the_passphrase),
        TEST(read_only_removes_the_actions),
        TEST(a_peer_is_offered_what_it_has_and_may_refuse),
        TEST(several_servers_are_listed_and_opened),
        TEST(a_recording_is_appended_to_and_replayed_though_cut),
        TEST(json_lines_tell_of_a_loss_and_a_restart),
        TEST(a_closed_pipe_ends_it_quietly),
        TEST(what_cannot_work_is_explained),
        TEST(without_a_terminal_the_demo_tells_one_round),
        TEST(the_demo_leaves_nothing_however_it_ends),
    };
    return RUN_TESTS(tests);
}
