/* When and how the dump file is written and read, and the child that writes it.
 * TEST_LENGTH says how many times the server is killed. */
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/logged.h"
#include "tests/support/node.h"

enum {
    KEYS = 50000,
    KILLS = 15,
};

static struct node start_in(const char *folder, const char *save_points)
{
    struct node node = node_start(
        SNUG, ARGV("--dir", folder, "--save", save_points, "--enable-debug-command", "yes"));

    wait_until(!info_integer(node.client, "loading"));
    return node;
}

static void fill(struct client *client)
{
    client_for_keys(client, KEYS, 1, "SET", "\"v\"*200");
}

static void await_child(struct client *client)
{
    wait_until(!info_integer(client, "rdb_bgsave_in_progress"));
}

static void assert_saved_value(const char *folder, const char *value)
{
    assert_reply(start_in(folder, "").client, "GET k", value);
}

static size_t count_paths(const char *pattern)
{
    glob_t found = {0};
    size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;

    globfree(&found);
    return count;
}

static size_t count_files(const char *folder)
{
    return count_paths(test_format("%s/*", folder));
}

/* ---- When ---- */

static void a_save_point_needs_both_its_time_and_its_changes(void **state)
{
    const char *folder = test_folder();
    struct client *client = start_in(folder, "3600 1 1 3").client;

    (void)state;
    assert_reply(client, "MSET k v other v", "+OK");
    wait_until(info_integer(client, "uptime_in_seconds") >= 2);
    assert_int_equal(info_integer(client, "rdb_changes_since_last_save"), 2);
    assert_int_equal(count_files(folder), 0);
    assert_reply(client, "SET k w", "+OK");
    wait_until(info_integer(client, "rdb_changes_since_last_save") == 0);
    assert_int_equal(info_integer(client, "rdb_saves"), 1);
    assert_int_equal(info_integer(client, "total_forks"), 1);
    assert_true(info_integer(client, "latest_fork_usec") > 0);
    assert_saved_value(folder, "\"w\"");
}

static void stopping_saves_as_the_save_points_and_its_options_say(void **state)
{
    static const struct {
        const char *points;
        const char *command; /* or else SIGTERM */
        const char *value;
    } cases[] = {
        {"3600 1", NULL, "\"v\""},
        {"3600 1", "SHUTDOWN", "\"v\""},
        {"3600 1", "SHUTDOWN NOSAVE", "nil"},
        {"", NULL, "nil"},
        {"", "SHUTDOWN", "nil"},
        {"", "SHUTDOWN SAVE NOW", "\"v\""},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *folder = test_folder();
        struct node node = start_in(folder, cases[i].points);

        assert_reply(node.client, "SET k v", "+OK");
        if (cases[i].command) {
            client_send(node.client, "%s", cases[i].command);
            assert_true(client_is_closed(node.client));
        }
        server_stop(node.server);
        assert_saved_value(folder, cases[i].value);
    }
}

static void flushall_empties_the_file_only_with_save_points(void **state)
{
    const char *folder = test_folder();
    struct client *client = start_in(folder, "").client;

    (void)state;
    assert_reply(client, "SET k v", "+OK");
    assert_reply(client, "SAVE", "+OK");
    assert_reply(client, "FLUSHALL", "+OK");
    assert_reply(client, "CONFIG SET save \"3600 1\"", "+OK");
    assert_reply(client, "FLUSHDB", "+OK");
    assert_saved_value(folder, "\"v\"");
    assert_reply(client, "FLUSHALL", "+OK");
    assert_saved_value(folder, "nil");
}

static void the_file_can_be_moved_where_that_is_enabled(void **state)
{
    const char *folder = test_folder();
    struct client *client =
        client_connect(server_start(SNUG, ARGV("--enable-protected-configs", "local")));

    (void)state;
    assert_reply(client, "CONFIG SET dir /no/such/folder", "like -ERR*No such file*");
    assert_reply(client, test_format("CONFIG SET dir %s dbfilename other.rdb", folder), "+OK");
    assert_reply(client, "SAVE", "+OK");
    assert_int_equal(count_paths(test_format("%s/other.rdb", folder)), 1);
}

/* ---- Failures ---- */

/* The same to the server as a disk that is full. */
static void limit_file_size(const struct server *server, rlim_t bytes)
{
    struct rlimit limit = {bytes, RLIM_INFINITY};

    assert_int_equal(prlimit(process_id(server->process), RLIMIT_FSIZE, &limit, NULL), 0);
}

static void a_failed_save_keeps_the_file_and_the_server_and_refuses_writes(void **state)
{
    const char *folder = test_folder();
    struct node node = start_in(folder, "3600 1");
    struct client *client = node.client;
    struct client *queuer = client_connect(node.server);

    (void)state;
    assert_reply(client, "SET k old", "+OK");
    assert_reply(client, "SAVE", "+OK");
    assert_reply(client, "SET k new", "+OK");
    fill(client);
    assert_reply(queuer, "MULTI", "+OK");
    assert_reply(queuer, "SET k queued", "+QUEUED");
    limit_file_size(node.server, 100000);

    assert_reply(client, "SAVE", "like -ERR*");
    assert_reply(client, "SHUTDOWN", "-ERR Errors trying to SHUTDOWN. Check logs.");
    assert_reply(client, "BGSAVE", "+Background saving started");
    await_child(client);
    assert_string_equal(info_text(client, "rdb_last_bgsave_status"), "err");
    assert_contains(process_stdout(node.server->process), "File too large");
    assert_reply(client, "DEL k", "like -MISCONF *");
    assert_reply(client, "PING", "like -MISCONF *");
    assert_reply(queuer, "EXEC", "like -EXECABORT *MISCONF *");
    process_signal(node.server->process, SIGTERM);
    wait_until(strstr(process_stdout(node.server->process), "Received SIGTERM"));
    assert_reply(client, "GET k", "\"new\"");
    assert_int_equal(count_files(folder), 1);
    assert_saved_value(folder, "\"old\"");

    assert_reply(client, "CONFIG SET stop-writes-on-bgsave-error no", "+OK");
    assert_reply(client, "DEL key:1", "1");
    assert_reply(client, "CONFIG SET stop-writes-on-bgsave-error yes", "+OK");
    limit_file_size(node.server, RLIM_INFINITY);
    assert_reply(client, "BGSAVE", "+Background saving started");
    await_child(client);
    assert_reply(client, "DEL key:2", "1");

    limit_file_size(node.server, 100000);
    client_send(client, "SHUTDOWN FORCE");
    assert_true(client_is_closed(client));
}

static void a_failed_reload_leaves_the_data(void **state)
{
    const char *folder = test_folder();
    struct client *client = start_in(folder, "").client;

    (void)state;
    fill(client);
    assert_reply(client, "SAVE", "+OK");
    assert_reply(client, "SET key:1 later", "+OK");
    assert_int_equal(truncate(test_format("%s/dump.rdb", folder), 500000), 0);
    assert_reply(client, "DEBUG RELOAD NOSAVE", "like -ERR Error trying to load the RDB dump*");
    assert_reply(client, "GET key:1", "\"later\"");
    assert_int_equal(client_call(client, "DBSIZE")->integer, KEYS);
}

static void a_reload_reaches_watchers_and_blocked_clients(void **state)
{
    struct node node = start_in(test_folder(), "");
    struct client *waiter = client_connect(node.server);

    (void)state;
    assert_reply(node.client, "RPUSH list a b", "2");
    assert_reply(node.client, "SAVE", "+OK");
    assert_reply(node.client, "DEL list", "1");
    assert_reply(node.client, "WATCH list", "+OK");
    client_send(waiter, "BLPOP list 0");
    wait_until(info_integer(node.client, "blocked_clients") == 1);
    assert_reply(node.client, "DEBUG RELOAD NOSAVE", "+OK");
    assert_next_reply(waiter, "[\"list\", \"a\"]");
    assert_reply(node.client, "MULTI", "+OK");
    assert_reply(node.client, "EXEC", "nil-array");
}

/* Unlike server_start(), this waits for no reply, and keeps the default save points. */
static struct node launch_in(const char *folder)
{
    struct node node = {.server = test_alloc(sizeof *node.server)};

    node.server->socket_path = test_format("%s/socket", test_folder());
    node.server->process = process_start(
        ARGV(server_program(SNUG), "--port", "0", "--unixsocket", node.server->socket_path),
        (struct process_options){.folder = folder});
    wait_until((node.client = client_try_connect(node.server, OVER_UNIX_SOCKET)));
    return node;
}

static void killing_the_server_as_it_saves_leaves_a_file_that_loads(void **state)
{
    const char *folder = test_folder();
    const char *length = getenv("TEST_LENGTH");
    long kills = length ? strtol(length, NULL, 10) : KILLS;
    struct node first = start_in(folder, "3600 1");
    unsigned seed = 1;

    (void)state;
    fill(first.client);
    server_stop(first.server);
    for (long round = 0; round < kills; round++) {
        struct node node = launch_in(folder);

        wait_until(!info_integer(node.client, "loading"));
        assert_int_equal(client_call(node.client, "DBSIZE")->integer, KEYS);
        client_send(node.client, round % 2 ? "SAVE" : "BGSAVE");
        usleep((useconds_t)(rand_r(&seed) % 20000));
        process_signal(node.server->process, SIGKILL);
        process_wait(node.server->process);
        client_close(node.client);
    }
}

/* ---- The child ---- */

static pid_t latest_child(const struct server *server)
{
    static const char label[] = "started by pid ";
    const char *log = process_stdout(server->process);
    pid_t pid = 0;

    while ((log = strstr(log, label)))
        pid = (pid_t)strtol(log += strlen(label), NULL, 10);
    assert_true(pid > 0);
    return pid;
}

/* Starts a save, and stops its child once that has opened its file. Returns 0 if that was missed.
 */
static pid_t try_to_freeze_child(struct node node)
{
    await_child(node.client);
    assert_reply(node.client, "BGSAVE", "+Background saving started");

    pid_t child = latest_child(node.server);
    const char *temporary = test_format("/proc/%d/cwd/temp-%d.rdb", child, child);
    wait_until(count_paths(temporary) || pid_has_ended(child));
    if (pid_has_ended(child))
        return 0;
    kill(child, SIGSTOP);
    wait_until(pid_state(child) == 'T' || pid_has_ended(child));
    if (count_paths(temporary))
        return child;
    kill(child, SIGCONT);
    return 0;
}

static pid_t freeze_child(struct node node)
{
    pid_t child;

    wait_until((child = try_to_freeze_child(node)));
    return child;
}

static void a_child_holds_no_socket_and_dies_with_the_server(void **state)
{
    struct node node = launch_in(test_folder());

    (void)state;
    fill(node.client);

    pid_t child = freeze_child(node);
    /* The standard three, its file, and perhaps the one that it measures its memory through. */
    assert_in_range(count_paths(test_format("/proc/%d/fd/*", child)), 4, 5);
    assert_reply(node.client, "QUIT", "+OK");
    assert_true(client_is_closed(node.client));
    process_signal(node.server->process, SIGKILL);
    wait_until(pid_has_ended(child));
}

static void a_socket_that_a_new_child_still_shares_leaves_the_event_loop(void **state)
{
    struct node node = start_in(test_folder(), "");
    struct client *leaver = client_connect(node.server);
    pid_t pid = process_id(node.server->process);
    int fd = (int)strtol(strstr(client_call(leaver, "CLIENT INFO")->text, " fd=") + 4, NULL, 10);
    const char *count =
        test_format("cat /proc/%d/fdinfo/* | awk '/^tfd: *%d / {n++} END {print n + 0}'", pid, fd);

    (void)state;
    /* The test stands in for a child that has yet to close its copy. */
    int process = pidfd_open(pid, 0);
    int copy = pidfd_getfd(process, fd, 0);
    close(process);
    if (copy < 0)
        test_skip("cannot copy a descriptor of the server");
    assert_string_equal(shell_in("/", count), "1\n");
    client_close(leaver);
    wait_until(info_integer(node.client, "connected_clients") == 1);
    assert_string_equal(shell_in("/", count), "0\n");
    close(copy);
}

static void there_is_one_child_and_what_it_copies_is_reported(void **state)
{
    struct node node = start_in(test_folder(), "");
    struct client *client = node.client;

    (void)state;
    fill(client);

    pid_t child = freeze_child(node);
    assert_reply(client, "BGSAVE", "-ERR Background save already in progress");
    assert_reply(client, "SAVE", "-ERR Background save already in progress");
    assert_int_equal(info_integer(client, "current_save_keys_total"), KEYS);
    fill(client);
    kill(child, SIGCONT);
    await_child(client);
    assert_true(info_integer(client, "rdb_last_cow_size") > KEYS * 200LL);
    assert_int_equal(info_integer(client, "rdb_changes_since_last_save"), KEYS);
}

static void a_child_that_is_killed_has_failed_and_one_that_is_cancelled_has_not(void **state)
{
    const char *folder = test_folder();
    struct node node = start_in(folder, "");

    (void)state;
    fill(node.client);
    freeze_child(node);
    assert_reply(node.client, "FLUSHALL", "+OK");
    assert_int_equal(info_integer(node.client, "rdb_bgsave_in_progress"), 0);
    assert_string_equal(info_text(node.client, "rdb_last_bgsave_status"), "ok");

    fill(node.client);
    kill(freeze_child(node), SIGKILL);
    await_child(node.client);
    assert_string_equal(info_text(node.client, "rdb_last_bgsave_status"), "err");
    assert_int_equal(count_paths(test_format("%s/temp-*", folder)), 0);
}

static void defrag_moves_nothing_while_a_child_lives_and_resumes_after(void **state)
{
    struct node node = start_in(test_folder(), "");
    struct client *client = node.client;

    (void)state;
    fill(client);
    client_for_keys(client, KEYS, 2, "DEL", "");
    assert_reply(client, "CONFIG SET active-defrag-cycle-max 1 active-defrag-cycle-us 1", "+OK");
    assert_reply(client, "MEMORY DEFRAG", "+OK");
    wait_until(info_integer(client, "defrag_planned_bytes") > 0);

    pid_t child = freeze_child(node);
    long long moves = info_integer(client, "active_defrag_hits");
    assert_reply(client, "CONFIG SET active-defrag-cycle-max 75 active-defrag-cycle-us 250", "+OK");
    wait_until(strcmp(info_text(client, "defrag_phase"), "idle") == 0);
    assert_string_equal(info_text(client, "defrag_last_stop"), "paused");
    assert_reply(client, "CONFIG SET active-defrag-ignore-bytes 1 active-defrag-move-all yes",
                 "+OK");
    assert_reply(client, "BLPOP nothing 0.3", "nil-array");
    assert_reply(client, "CONFIG SET active-defrag-ignore-bytes 100mb active-defrag-move-all no",
                 "+OK");
    assert_int_equal(info_integer(client, "active_defrag_hits"), moves);
    assert_true(info_integer(client, "defrag_reclaimable_bytes") > 1 << 20);

    kill(child, SIGCONT);
    wait_until(strcmp(info_text(client, "defrag_last_stop"), "finished") == 0);
    assert_int_equal(info_integer(client, "defrag_reclaimable_bytes"), 0);
}

/* ---- Loading ---- */

static void close_pipe(void *pipe)
{
    fclose(pipe);
}

/* A load from a named pipe lasts for as long as it is fed. */
static FILE *start_slow_load(const char *folder, struct node *node)
{
    const char *path = test_format("%s/dump.rdb", folder);

    assert_int_equal(mkfifo(path, 0600), 0);
    *node = launch_in(folder);

    FILE *pipe = fopen(path, "we");
    assert_non_null(pipe);
    setbuf(pipe, NULL);
    test_defer(close_pipe, pipe);
    fwrite("REDIS0010\x00\x01k\x01v", 1, 14, pipe);
    return pipe;
}

/* Gives the server a few turns of its loop, with aux fields of a megabyte. */
static void feed(FILE *pipe)
{
    static char field[8 + (1 << 20)];

    memcpy(field, "\xfa\x01x\x80\x00\x10\x00", 8);
    for (int i = 0; i < 10; i++)
        fwrite(field, 1, sizeof field, pipe);
}

static void a_loading_server_answers_info_and_refuses_commands_on_data(void **state)
{
    struct node node;
    FILE *pipe = start_slow_load(test_folder(), &node);

    (void)state;
    client_send(node.client, "GET k");
    client_send(node.client, "PING");
    client_send(node.client, "BGSAVE");
    client_send(node.client, "CONFIG GET hz");
    client_send(node.client, "INFO persistence");
    feed(pipe);
    for (int i = 0; i < 3; i++)
        assert_next_reply(node.client, "-LOADING Redis is loading the dataset in memory");
    assert_next_reply(node.client, "[\"hz\", \"10\"]");
    assert_next_reply(node.client, "like \"*\\nloading:1*loading_loaded_bytes:[1-9]*\"");
    fwrite("\xff\0\0\0\0\0\0\0\0", 1, 9, pipe);
    wait_until(!info_integer(node.client, "loading"));
    assert_reply(node.client, "GET k", "\"v\"");
}

static void sigterm_stops_a_load_and_saves_nothing(void **state)
{
    const char *folder = test_folder();
    struct node node;
    FILE *pipe = start_slow_load(folder, &node);
    struct stat status;

    (void)state;
    process_signal(node.server->process, SIGTERM);
    feed(pipe);
    assert_int_equal(process_wait(node.server->process), 0);
    assert_int_equal(stat(test_format("%s/dump.rdb", folder), &status), 0);
    assert_true(S_ISFIFO(status.st_mode));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_save_point_needs_both_its_time_and_its_changes),
        TEST(stopping_saves_as_the_save_points_and_its_options_say),
        TEST(flushall_empties_the_file_only_with_save_points),
        TEST(the_file_can_be_moved_where_that_is_enabled),
        TEST(a_failed_save_keeps_the_file_and_the_server_and_refuses_writes),
        TEST(a_failed_reload_leaves_the_data),
        TEST(a_reload_reaches_watchers_and_blocked_clients),
        TEST(killing_the_server_as_it_saves_leaves_a_file_that_loads),
        TEST(a_child_holds_no_socket_and_dies_with_the_server),
        TEST(a_socket_that_a_new_child_still_shares_leaves_the_event_loop),
        TEST(there_is_one_child_and_what_it_copies_is_reported),
        TEST(a_child_that_is_killed_has_failed_and_one_that_is_cancelled_has_not),
        TEST(defrag_moves_nothing_while_a_child_lives_and_resumes_after),
        TEST(a_loading_server_answers_info_and_refuses_commands_on_data),
        TEST(sigterm_stops_a_load_and_saves_nothing),
    };

    signal(SIGPIPE, SIG_IGN);
    return RUN_TESTS(tests);
}
