/* `snug run` as a CI job uses it: its reports, its baseline, its terminal, and a running server. */
#include <jansson.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "tests/support/screen.h"

enum {
    ARGUMENTS_MAX = 24
};

static const char *save(const char *name, const char *text)
{
    const char *path = test_format("%s/%s", test_folder(), name);
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
    return path;
}

static const char *contents(const char *path)
{
    return process_stdout(process_run(ARGV("cat", path)));
}

static struct process *start(const char *source, const char *const *options)
{
    const char *argv[ARGUMENTS_MAX] = {build_path("bin/snug"), "run", save("mine.lua", source)};
    for (size_t count = 3; options && *options;)
        argv[count++] = *options++;
    return process_start(argv, (struct process_options){0});
}

/* Returns standard output and then standard error. */
static const char *run(int status, const char *source, const char *const *options)
{
    struct process *process = start(source, options);
    assert_int_equal(process_wait(process), status);
    return test_format("%s%s", process_stdout(process), process_stderr(process));
}

/* ---- Scripts and reports ---- */

static void a_script_may_have_a_byte_order_mark_and_crlf(void **state)
{
    (void)state;
    assert_contains(run(1, "\xef\xbb\xbf-- mine\r\n\r\nexpect('n', 1, '==', 2)\r\n", NULL),
                    "mine.lua:3: n: expected == 2, measured 1");
    assert_contains(run(2, "\xff\xfe-", NULL), "UTF-16");
}

static void junit_has_a_case_for_each_expectation(void **state)
{
    (void)state;
    const char *path = save("report.xml", "stale");
    run(2, "expect('a', 1, '==', 1)\nexpect('<\"&\\1', 3, '<', 2)\nerror('broken')",
        ARGV("--junit", path));
    const char *report = contents(path);
    assert_contains(report, "tests=\"3\" failures=\"1\" errors=\"1\" skipped=\"0\"");
    assert_contains(report, "name=\"&#60;&#34;&#38;\\x01\"><failure");
    assert_contains(report, "expected &#60; 2, measured 3</failure>");
    assert_contains(report, "mine.lua:3: broken</error>");
    assert_contains(run(2, "sleep(0)", ARGV("--junit", "/nonexistent/r.xml")), "cannot write");
}

static void markdown_renews_only_its_own_table(void **state)
{
    (void)state;
    const char *others = "Prose.\n<!-- snug run other -->\nkept\n<!-- end -->\n";
    const char *page = save("page.md", others);
    const char *server = server_program(SNUG);
    const char *script =
        save("cost.lua", "record('a|b', tonumber(os.getenv('COST')), 's', 'lower')");

    for (int cost = 1; cost <= 2; cost++)
        assert_int_equal(process_wait(process_run(ARGV(
                             "env", test_format("COST=%d", cost), build_path("bin/snug"), "run",
                             script, "--server", server, "--server", server, "--markdown", page))),
                         0);
    const char *text = contents(page);
    assert_memory_equal(text, others, strlen(others));
    assert_contains(text, "| a\\|b (s) | 2.00 | 2.00 | equal |\n\n<!-- end -->\n");
    assert_null(strstr(text, "1.00"));
}

static const char *scores(int cost, int speed)
{
    return test_format("options { n = 1 } record('size', %d)\n"
                       "record('cost', %d, 's', 'lower') record('speed', %d, '', 'higher')",
                       cost * speed, cost, speed);
}

static const char *make_baseline(void)
{
    struct process *process = start(scores(100, 100), ARGV("--json"));
    assert_int_equal(process_wait(process), 0);
    return save("baseline.json", process_stdout(process));
}

static void a_baseline_fails_only_a_regression_beyond_the_tolerance(void **state)
{
    (void)state;
    const char *path = make_baseline();
    run(0, scores(110, 90), ARGV("--baseline", path));
    run(0, scores(1, 900), ARGV("--baseline", path));
    run(0, scores(120, 80), ARGV("--baseline", path, "--tolerance", "20%"));
    assert_contains(run(1, scores(111, 100), ARGV("--baseline", path)),
                    "cost, against the baseline: expected <= 110 (100 + 10%), measured 111");
    assert_contains(run(1, scores(100, 89), ARGV("--baseline", path)), "expected >= 90");
    assert_contains(run(1, "record('cost', 1)", ARGV("--baseline", path)), "measured nothing");
}

static void a_baseline_of_another_run_is_refused(void **state)
{
    (void)state;
    const char *path = make_baseline(), *script = scores(1, 1);
    assert_contains(run(2, script, ARGV("--baseline", path, "--scale", "2")), "--scale 1, not 2");
    assert_contains(run(2, script, ARGV("--baseline", path, "--seed", "2")), "--seed 1, not 2");
    assert_contains(run(2, script, ARGV("--baseline", path, "--set", "n=2")), "other --set");
    assert_contains(run(2, script, ARGV("--baseline", save("b", "{"))), "is not JSON");
    assert_contains(run(2, script, ARGV("--baseline", save("b", "[]"))), "is not what");

    struct process *other =
        process_run(ARGV(build_path("bin/snug"), "run", "demo", "--baseline", path));
    assert_int_equal(process_wait(other), 2);
    assert_contains(process_stderr(other), "mine.lua, not demo");
}

static void a_server_that_cannot_defragment_says_so(void **state)
{
    (void)state;
    assert_contains(run(2, "defrag.on(25)", ARGV("--server", server_program(REDIS_7))),
                    "skipped: this build of the server cannot defragment");
}

/* ---- The terminal ---- */

/* Runs until the file that is returned has something in it. */
static const char *open_waiting_script(struct screen **screen, const char *flags)
{
    const char *cue = save("cue", "");
    const char *source =
        test_format("say('waiting here')\n"
                    "wait_until('cue', function() return io.open('%s'):read() end)\n"
                    "expect('n', 1, '==', 2)\n",
                    cue);
    *screen = screen_open(100, 30, "snug run %s %s", save("mine.lua", source), flags);
    return cue;
}

static void a_terminal_shows_a_chart_of_the_ratio(void **state)
{
    (void)state;
    struct screen *screen;
    const char *cue = open_waiting_script(&screen, "");
    screen_await(screen, " s  used .* RSS .* ratio [0-9.]+ (▁|▂|▃|▄|▅|▆|▇|█)");
    process_run(ARGV("cp", "/proc/version", cue));
    screen_await(screen, "^FAILED: ");
    screen_await_exit(screen, 1);
}

static void watching_ends_with_the_results_and_the_status(void **state)
{
    (void)state;
    struct screen *screen;
    const char *cue = open_waiting_script(&screen, "--watch");
    screen_await(screen, "waiting here");
    assert_string_equal(screen_fact(screen, "alternate_on"), "1");
    process_run(ARGV("cp", "/proc/version", cue));
    screen_await(screen, "failed on snug");
    screen_await_exit(screen, 1);
}

static void leaving_the_screen_early_is_no_pass(void **state)
{
    (void)state;
    struct screen *screen;
    open_waiting_script(&screen, "--watch");
    screen_await(screen, "waiting here");
    screen_press(screen, "q");
    screen_await(screen, "stopped before the end");
    screen_await_exit(screen, 2);
}

/* ---- A running server ---- */

#define MEDDLES                                                                                    \
    "config { hz = 33, ['hash-max-listpack-entries'] = 7 }\n"                                      \
    "command('config', 'set', 'HZ', 44, 'hash-max-ziplist-entries', 8)\n"                          \
    "local keys = keyset('k', 3000, uniform(1, 3000))\n"                                           \
    "keys:fill()\n"                                                                                \
    "expect('hidden', command('GET', 'theirs'), '==', false)\n"                                    \
    "command('MSET', 'theirs', 'x', 'b', 'y')\n"                                                   \
    "expect('values', command('GET', 'b'), '==', 'y')\n"                                           \
    "expect('names', command('EXISTS', keys:name(1)), '==', 1)\n"                                  \
    "batch('GET miss{n}', { to = 1, on_miss = 'DEL b theirs' })\n"                                 \
    "batch('SADD s{n} {n}', { to = 50 })\n"                                                        \
    "expect_intact()\n"

static const char *cli(const struct server *server, const char *commands)
{
    struct process *process =
        process_start(ARGV(test_require("/usr/bin/redis-cli", "apt install redis-tools"), "-s",
                           server->socket_path),
                      (struct process_options){.input = commands});
    assert_int_equal(process_wait(process), 0);
    return test_format("%s", process_stdout(process));
}

static const char *state_of(const struct server *server)
{
    return cli(server, "KEYS *\nGET theirs\nCONFIG GET hz\nCONFIG GET hash-max-listpack-entries\n"
                       "CONFIG GET maxmemory\nCONFIG GET activedefrag\n");
}

static struct server *start_occupied(enum server_kind kind)
{
    struct server *server = server_start(kind, NULL);
    assert_string_equal(cli(server, "SET theirs precious\n"), "OK\n");
    return server;
}

static void a_running_server_is_left_as_it_was(void **state)
{
    struct server *server = start_occupied(*(const enum server_kind *)*state);
    const char *const *flags = ARGV("-p", server->port_text, "--allow-keys");
    const char *before = state_of(server);

    assert_contains(run(2, MEDDLES, ARGV("-p", server->port_text)), "holds keys (1)");
    run(0, MEDDLES, flags);
    assert_string_equal(state_of(server), before);
    run(2, MEDDLES "keys:traffic { overwrite = 1 } error('broken')", flags);
    assert_string_equal(state_of(server), before);
}

static void an_interrupted_visit_tidies_up_in_the_midst_of_writing(void **state)
{
    (void)state;
    struct server *server = start_occupied(SNUG);
    const char *before = state_of(server);

    signal(SIGINT, SIG_DFL); /* a shell ignores it for background jobs, and children inherit that */
    struct process *process =
        start(MEDDLES "keys:traffic { overwrite = 1, rate = 9000 } say('busy')\n"
                      "batch('SET n{n} 1', { to = 1e6, rate = 20000 })",
              ARGV("-s", server->socket_path, "--allow-keys"));
    wait_until(strstr(process_stdout(process), "busy"));
    process_signal(process, SIGINT);
    assert_int_equal(process_wait(process), 128 + SIGINT);
    assert_string_equal(state_of(server), before);
}

static void what_reaches_beyond_the_prefix_needs_a_private_server(void **state)
{
    (void)state;
    static const char *const scripts[] = {
        "command('FLUSHALL')",
        "batch('flushdb', { to = 1 })",
        "batch('CONFIG SET hz 5', { to = 1 })",
        "batch('GET k', { to = 1, on_miss = 'FLUSHDB' })",
        "slow_reader(1, 'FLUSHDB')",
        "command('DEBUG', 'RELOAD')",
        "command('SELECT', 1)",
        "command('MOVE', 'k', 1)",
        "command('SORT', 'k', 'STORE', 'theirs')",
        "command('EVAL', 'return 1', 0)",
        "config { maxmemory = 1 }",
        "restart()",
    };
    struct server *server = start_occupied(SNUG);
    const char *before = state_of(server);

    for (size_t i = 0; i < COUNT_OF(scripts); i++)
        assert_contains(run(2, scripts[i], ARGV("-s", server->socket_path, "--allow-keys")),
                        "needs a private server");
    assert_string_equal(state_of(server), before);

    cli(server, "CONFIG SET maxmemory 1gb maxmemory-policy allkeys-lru\n");
    assert_contains(run(2, "sleep(0)", ARGV("-s", server->socket_path, "--allow-keys")),
                    "could evict");
}

static void a_visit_may_use_tls_and_a_password(void **state)
{
    (void)state;
    const char *pem = save("both.pem", ""), *port = test_format("%d", reserve_port());

    test_require("/usr/bin/openssl", "apt-get install openssl");
    process_run(ARGV("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj",
                     "/CN=localhost", "-keyout", pem, "-out", pem));
    struct server *server =
        server_start(REDIS_7, ARGV("--tls-port", port, "--tls-cert-file", pem, "--tls-key-file",
                                   pem, "--tls-auth-clients", "no"));
    cli(server, "CONFIG SET requirepass sesame\n");
    run(0, MEDDLES "keyset('big', 4, fixed(3 * MB)):fill() expect_intact()",
        ARGV("-p", port, "--tls", "--cacert", pem, "-a", "sesame"));
    assert_string_equal(cli(server, "AUTH sesame\nDBSIZE\n"), "OK\n0\n");
}

static void all_goes_past_the_workloads_that_it_must_skip(void **state)
{
    (void)state;
    struct server *server = start_occupied(SNUG);
    const char *before = state_of(server);
    struct process *process =
        process_start(ARGV(build_path("bin/snug"), "run", "--all", "--json", "--scale", "0.001",
                           "-s", server->socket_path, "--allow-keys"),
                      (struct process_options){0});

    wait_at_most(6 * PATIENCE_SECONDS, !process_is_running(process));
    assert_int_equal(process_wait(process), 0);
    json_t *report = json_loads(process_stdout(process), 0, NULL);
    size_t workloads = json_array_size(json_object_get(report, "workloads"));
    json_decref(report);
    assert_true(workloads >= 15);
    assert_contains(process_stderr(process), "needs a private server, since it evicts keys");
    assert_string_equal(state_of(server), before);
}

#define VISIT(kind)                                                                                \
    test_case("a_running_server_is_left_as_it_was [" #kind "]",                                    \
              a_running_server_is_left_as_it_was, &(enum server_kind){kind})

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_script_may_have_a_byte_order_mark_and_crlf),
        TEST(junit_has_a_case_for_each_expectation),
        TEST(markdown_renews_only_its_own_table),
        TEST(a_baseline_fails_only_a_regression_beyond_the_tolerance),
        TEST(a_baseline_of_another_run_is_refused),
        TEST(a_server_that_cannot_defragment_says_so),
        TEST(a_terminal_shows_a_chart_of_the_ratio),
        TEST(watching_ends_with_the_results_and_the_status),
        TEST(leaving_the_screen_early_is_no_pass),
        VISIT(SNUG),
        VISIT(REDIS_7),
        VISIT(VALKEY_9),
        TEST(an_interrupted_visit_tidies_up_in_the_midst_of_writing),
        TEST(what_reaches_beyond_the_prefix_needs_a_private_server),
        TEST(a_visit_may_use_tls_and_a_password),
        TEST(all_goes_past_the_workloads_that_it_must_skip),
    };
    return RUN_TESTS(tests);
}
