/* Starting and stopping: configuration files, flags, and what is said when they are wrong. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "tests/support/client.h"

static const char *write_file(const char *text)
{
    const char *path = test_format("%s/redis.conf", test_folder());
    FILE *file = fopen(path, "w");

    assert_non_null(file);
    fputs(text, file);
    fclose(file);
    return path;
}

/* Starts snug on the file and on a socket of its own, with `flag` and `value` last. */
static struct server *launch(const char *file, const char *flag, const char *value)
{
    struct server *server = test_alloc(sizeof *server);

    server->folder = test_folder();
    server->socket_path = test_format("%s/socket", server->folder);
    server->process = process_start(ARGV(server_program(SNUG), file, "--port", "0", "--unixsocket",
                                         server->socket_path, flag, value),
                                    (struct process_options){.folder = server->folder});
    return server;
}

static struct client *await(const struct server *server)
{
    struct client *client;

    wait_until((client = client_try_connect(server, OVER_UNIX_SOCKET)));
    return client;
}

static void assert_refused(const struct server *server, const char *message)
{
    assert_int_equal(process_wait(server->process), 1);
    assert_contains(process_stderr(server->process), message);
}

static void flags_override_the_file(void **state)
{
    struct client *client = await(launch(write_file("hz 20\ndatabases 4\n"), "--hz", "30"));

    (void)state;
    assert_reply(client, "CONFIG GET hz databases", "pairs [\"hz\", \"30\", \"databases\", \"4\"]");
}

static void a_file_reads_the_same_however_it_was_saved(void **state)
{
    static const char *const files[] = {
        "hz 20\nmaxmemory 1mb\nrequirepass \"a #b\"\n",
        "\xef\xbb\xbfhz 20\r\nmaxmemory 1mb\r\nrequirepass \"a #b\"\r\n",
        "# it's a comment\n\n  \tHZ\t20  \n  # another\nMaxMemory 1MB\nrequirepass 'a #b'",
        "hz 5\nhz 20\nmaxmemory \"1024kb\"\nsave \"\"\nrequirepass \"a\\x20#b\"\n",
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct client *client = await(launch(write_file(files[i]), NULL, NULL));

        assert_reply(client, "AUTH \"a #b\"", "+OK");
        assert_reply(client, "CONFIG GET hz maxmemory",
                     "pairs [\"hz\", \"20\", \"maxmemory\", \"1048576\"]");
    }
}

static void a_bad_line_is_named_with_its_cause(void **state)
{
    static const char *const cases[][2] = {
        {"hz 20\n\nnosuch 1\n", "redis.conf, line 3: 'nosuch': unknown option"},
        {"port 70000", "line 1: 'port': argument must be between 0 and 65535"},
        {"# x\r\nactivedefrag on\r\n", "line 2: 'activedefrag': argument must be 'yes' or 'no'"},
        {"hz 20 # fast", "it takes one (a comment needs a line of its own)"},
        {"requirepass=secret", "line 1: 'requirepass': unknown option (only a space goes between"},
        {"hz: 20", "line 1: 'hz': unknown option (only a space goes between"},
        {"requirepass\xc2\xa0secret",
         "'requirepass': unknown option (the line has a no-break space)"},
        {"save \xe2\x80\x9c\xe2\x80\x9d", "parameters (the line has curly quotes)"},
        {"# x\rrequirepass y\r", "line 1: lines end in CR alone"},
        {"hz", "line 1: 'hz': wrong number of arguments"},
        {"requirepass \"abc", "line 1: 'requirepass': unbalanced quotes"},
        {"maxmemory 1.5gb", "line 1: 'maxmemory': argument must be a memory value"},
        {"dir /no/such/folder", "line 1: 'dir': No such file or directory"},
        {"include /no/such/file", "line 1: cannot open /no/such/file"},
        {"appendfilename a/b", "line 1: 'appendfilename': it must be a name, and not a path"},
        {"save 900", "line 1: 'save': Invalid save parameters"},
        {"tls-port 6380", "line 1: 'tls-port': snug does not serve TLS"},
        {"\x1b[2Jx 1", "line 1: '\\x1b[2Jx': unknown option"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(launch(write_file(cases[i][0]), NULL, NULL), cases[i][1]);
}

static void a_bad_flag_is_named_with_its_cause(void **state)
{
    const char *file = write_file("");

    (void)state;
    assert_refused(launch(file, "--nosuch", "1"), "command line: 'nosuch': unknown option");
    assert_refused(launch(file, "--hz", "-1"), "command line: 'hz': argument must be between");
    assert_refused(launch("/no/such/file", NULL, NULL), "cannot open /no/such/file");
    assert_refused(launch(test_folder(), NULL, NULL), "Is a directory");
}

static void an_error_in_an_included_file_names_both(void **state)
{
    const char *inner = write_file("\nhz fast\n");
    const char *outer = write_file(test_format("include %s\n", inner));

    (void)state;
    assert_refused(launch(outer, NULL, NULL),
                   test_format("%s, line 1: %s, line 2: 'hz'", outer, inner));
}

static void a_harmless_option_of_redis_is_logged(void **state)
{
    struct server *server = launch(write_file("activerehashing yes\n"), NULL, NULL);

    (void)state;
    assert_reply(await(server), "PING", "+PONG");
    assert_contains(process_stdout(server->process), "no effect in snug: activerehashing");
}

static void a_port_or_socket_in_use_stops_the_second_server(void **state)
{
    struct server *first = server_start(SNUG, NULL);
    const char *file = write_file("bind 127.0.0.1");
    struct server *by_port = launch(file, "--port", first->port_text);
    struct server *by_socket = launch(file, "--unixsocket", first->socket_path);

    (void)state;
    assert_int_equal(process_wait(by_port->process), 1);
    assert_contains(process_stdout(by_port->process), "Address already in use");
    assert_int_equal(process_wait(by_socket->process), 1);
    assert_reply(await(first), "PING", "+PONG");
}

static void the_socket_of_a_killed_server_is_replaced(void **state)
{
    const char *file = write_file("unixsocketperm 600");
    struct server *killed = launch(file, NULL, NULL);
    struct stat status;

    (void)state;
    await(killed);
    process_signal(killed->process, SIGKILL);
    process_wait(killed->process);
    launch(file, "--unixsocket", killed->socket_path);
    assert_reply(await(killed), "PING", "+PONG");
    assert_int_equal(stat(killed->socket_path, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
}

static void shutdown_removes_the_socket_and_the_pid_file(void **state)
{
    const char *pidfile = test_format("%s/pid", test_folder());
    struct server *server = launch(write_file(""), "--pidfile", pidfile);
    struct client *client = await(server);

    (void)state;
    assert_reply(client, "SHUTDOWN SAVE NOSAVE", "-ERR syntax error");
    assert_int_equal(access(pidfile, F_OK), 0);
    client_send(client, "SHUTDOWN NOSAVE");
    assert_true(client_is_closed(client));
    assert_int_equal(process_wait(server->process), 0);
    assert_int_not_equal(access(pidfile, F_OK), 0);
    assert_int_not_equal(access(server->socket_path, F_OK), 0);
}

static void end_daemon(void *pid)
{
    kill(*(pid_t *)pid, SIGKILL);
}

static void a_daemon_serves_and_defragments(void **state)
{
    struct server *server = launch(write_file("daemonize yes"), NULL, NULL);
    pid_t *pid = test_alloc(sizeof *pid);

    (void)state;
    assert_int_equal(process_wait(server->process), 0);

    struct client *client = await(server);
    *pid = (pid_t)info_integer(client, "process_id");
    test_defer(end_daemon, pid);
    assert_reply(client, "MEMORY DEFRAG", "+OK");
    wait_until(info_integer(client, "defrag_passes") == 1);
}

static const char *contents(const char *path)
{
    return process_stdout(process_run(ARGV("cat", path)));
}

static void rewrite_touches_only_the_lines_that_are_wrong(void **state)
{
    const char *path = write_file("\xef\xbb\xbfhz 5\r\n# hz 7\r\n\r\nMaxMemory 1MB\r\nHZ 6\r\n"
                                  "io-threads 4\r\ntimeout 9");
    struct client *client = await(launch(path, NULL, NULL));
    struct stat before, after;

    (void)state;
    assert_int_equal(chmod(path, 0640), 0);
    if (geteuid() == 0)
        assert_int_equal(chown(path, 1, 2), 0);
    stat(path, &before);
    assert_reply(client, "CONFIG SET hz 20 requirepass \"a \\\"b\\n\"", "+OK");
    assert_reply(client, "CONFIG REWRITE", "+OK");

    const char *text = contents(path);
    assert_ptr_equal(strstr(text, "\xef\xbb\xbfhz 20\r\n# hz 7\r\n\r\nMaxMemory 1MB\r\n"
                                  "io-threads 4\r\ntimeout 9\r\n# Generated by CONFIG REWRITE\r\n"),
                     text);
    stat(path, &after);
    assert_int_equal(after.st_mode, before.st_mode);
    assert_int_equal(after.st_uid, before.st_uid);
    assert_int_equal(after.st_gid, before.st_gid);
    assert_reply(client, "CONFIG REWRITE", "+OK");
    assert_string_equal(contents(path), text);

    client = await(launch(path, NULL, NULL));
    assert_reply(client, "AUTH \"a \\\"b\\n\"", "+OK");
    assert_reply(client, "CONFIG GET hz", "[\"hz\", \"20\"]");
}

static void rewrite_keeps_the_spaces_in_a_list_of_words(void **state)
{
    const char *path = write_file("");
    struct client *client = await(launch(path, "--bind", " 127.0.0.1  -::1 "));

    (void)state;
    assert_reply(client, "CONFIG REWRITE", "+OK");
    assert_reply(await(launch(path, NULL, NULL)), "CONFIG GET bind",
                 "[\"bind\", \" 127.0.0.1  -::1 \"]");
}

static void rewrite_overrides_an_include_and_copies_nothing_from_it(void **state)
{
    const char *included = write_file("hz 30\nrequirepass secret\n");
    const char *path = write_file(test_format("hz 5\ninclude %s\n", included));
    struct client *client = await(launch(path, NULL, NULL));

    (void)state;
    assert_reply(client, "AUTH secret", "+OK");
    assert_reply(client, "CONFIG SET hz 40", "+OK");
    assert_reply(client, "CONFIG REWRITE", "+OK");
    assert_null(strstr(contents(path), "secret"));
    assert_reply(client, "CONFIG SET requirepass \"\"", "+OK");
    assert_reply(client, "CONFIG REWRITE", "+OK");
    assert_string_equal(contents(included), "hz 30\nrequirepass secret\n");
    assert_reply(await(launch(path, NULL, NULL)), "CONFIG GET hz", "[\"hz\", \"40\"]");
}

static void rewrite_says_why_it_cannot(void **state)
{
    const char *path = write_file("hz 5\n");
    struct client *client = await(launch(path, NULL, NULL));

    (void)state;
    assert_int_equal(unlink(path), 0);
    assert_int_equal(mkdir(path, 0700), 0);
    assert_reply(client, "CONFIG REWRITE", "-ERR Rewriting config file: Is a directory");
    assert_reply(client_connect(server_start(SNUG, NULL)), "CONFIG REWRITE",
                 "-ERR The server is running without a config file");
}

static void a_daemon_that_cannot_load_its_data_fails_in_the_shell(void **state)
{
    const char *folder = test_folder();
    const char *settings = test_format("daemonize yes\ndir %s\nlogfile log\n", folder);

    (void)state;
    assert_int_equal(rename(write_file("REDIS0010\xfe"), test_format("%s/dump.rdb", folder)), 0);
    assert_refused(launch(write_file(settings), NULL, NULL), "the start failed: see log");
}

static bool has_heard(int fd, const char *state)
{
    char message[256] = "";

    return recv(fd, message, sizeof message - 1, MSG_DONTWAIT) > 0 && strstr(message, state);
}

static void systemd_hears_of_readiness_after_the_load_and_of_stopping(void **state)
{
    const char *folder = test_folder();
    struct server *first = server_start(SNUG, ARGV("--dir", folder));
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct client *client = client_connect(first);

    (void)state;
    assert_reply(client, "EVAL \"for i = 1, 3e5 do redis.call('set', i, 'a value ' .. i) end\" 0",
                 "nil");
    assert_reply(client, "SAVE", "+OK");
    snprintf(address.sun_path, sizeof address.sun_path, "%s/notify", folder);
    assert_int_equal(bind(fd, (struct sockaddr *)&address, sizeof address), 0);

    struct server second = {.socket_path = test_format("%s/socket", folder)};
    second.process = process_start(
        ARGV("env", test_format("NOTIFY_SOCKET=%s", address.sun_path), server_program(SNUG),
             write_file("daemonize yes\nsave \"\"\n"), "--supervised", "systemd", "--port", "0",
             "--dir", folder, "--unixsocket", second.socket_path),
        (struct process_options){0});
    wait_until(has_heard(fd, "READY=1"));
    assert_reply(await(&second), "DBSIZE", "300000");
    assert_true(process_is_running(second.process));
    process_signal(second.process, SIGTERM);
    wait_until(has_heard(fd, "STOPPING=1"));
    assert_int_equal(process_wait(second.process), 0);
    close(fd);
}

static void an_option_without_effect_is_named_once(void **state)
{
    struct server *server =
        launch(write_file("tls-port 0\ntls-ciphers a\nTLS-CIPHERS b\n"), NULL, NULL);

    (void)state;
    assert_reply(await(server), "PING", "+PONG");
    assert_contains(process_stdout(server->process), "no effect in snug: tls-port tls-ciphers\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(flags_override_the_file),
        TEST(a_file_reads_the_same_however_it_was_saved),
        TEST(a_bad_line_is_named_with_its_cause),
        TEST(a_bad_flag_is_named_with_its_cause),
        TEST(an_error_in_an_included_file_names_both),
        TEST(a_harmless_option_of_redis_is_logged),
        TEST(a_port_or_socket_in_use_stops_the_second_server),
        TEST(the_socket_of_a_killed_server_is_replaced),
        TEST(shutdown_removes_the_socket_and_the_pid_file),
        TEST(a_daemon_serves_and_defragments),
        TEST(a_daemon_that_cannot_load_its_data_fails_in_the_shell),
        TEST(systemd_hears_of_readiness_after_the_load_and_of_stopping),
        TEST(an_option_without_effect_is_named_once),
        TEST(rewrite_touches_only_the_lines_that_are_wrong),
        TEST(rewrite_keeps_the_spaces_in_a_list_of_words),
        TEST(rewrite_overrides_an_include_and_copies_nothing_from_it),
        TEST(rewrite_says_why_it_cannot),
    };

    return RUN_TESTS(tests);
}
