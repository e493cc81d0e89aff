/* `snug run`: the catalog at a tenth of its size, the language, and what it leaves behind. */
#include <dirent.h>
#include <jansson.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/server.h"

enum {
    ARGUMENTS_MAX = 24,
    WORKLOAD_SECONDS = 180,
};

/* A sanitizer's shadow memory is resident too, so its builds get looser bounds on RSS. */
#ifdef __SANITIZE_ADDRESS__
#define RSS_BOUND(setting) setting
#else
#define RSS_BOUND(setting) NULL
#endif

struct run {
    struct process *process;
    const char *temporary; /* its TMPDIR */
};

static struct run start_on(enum server_kind kind, const char *workload, const char *const *options)
{
    const char *temporary = test_folder();
    const char *argv[ARGUMENTS_MAX] = {
        "env",      test_format("TMPDIR=%s", temporary),   build_path("bin/snug"), "run", workload,
        "--server", server_program(server_stand_in(kind)),
    };
    size_t count = 0;
    while (argv[count])
        count++;
    while (options && *options)
        argv[count++] = *options++;
    return (struct run){process_start(argv, (struct process_options){0}), temporary};
}

static struct run start_script(const char *source, const char *const *options)
{
    const char *path = test_format("%s/script.lua", test_folder());
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(source, file);
    fclose(file);
    return start_on(SNUG, path, options);
}

static bool is_empty(const char *folder)
{
    DIR *directory = opendir(folder);
    assert_non_null(directory);
    int entries = 0;
    while (readdir(directory))
        entries++;
    closedir(directory);
    return entries == 2;
}

/* However a run ends, its temporary files are gone. */
static struct process *finish(struct run run, int status)
{
    wait_at_most(WORKLOAD_SECONDS, !process_is_running(run.process));
    assert_int_equal(process_wait(run.process), status);
    assert_true(is_empty(run.temporary));
    return run.process;
}

static void assert_script_passes(const char *source)
{
    assert_contains(process_stdout(finish(start_script(source, NULL), 0)), "ok: ");
}

struct catalog_case {
    const char *workload;
    enum server_kind server;
    const char *setting;
};

static void workload_passes(void **state)
{
    const struct catalog_case *row = *state;
    const char *const *options =
        ARGV("--scale", "0.1", row->setting ? "--set" : NULL, row->setting);
    finish(start_on(row->server, row->workload, options), 0);
}

static void steps_take_the_keys_that_they_select(void **state)
{
    (void)state;
    assert_script_passes(
        "local keys = keyset('k:', 1000, uniform(0, 40))\n"
        "expect('range', keys:fill { from = 101, to = 300 }, '==', 200)\n"
        "expect('only absent keys', keys:fill(), '==', 800)\n"
        "expect('every', keys:delete { every = 4 }, '==', 250)\n"
        "expect('first', command('EXISTS', keys:name(1), keys:name(5)), '==', 0)\n"
        "local value = command('GET', keys:name(2))\n"
        "expect('only live keys', keys:overwrite(), '==', 750)\n"
        "expect('new value', command('GET', keys:name(2)), '~=', value)\n"
        "expect('fraction', math.abs(keys:delete { fraction = 0.2 } - 150), '<', 40)\n"
        "expect('model', keys:live(), '==', command('DBSIZE'))\n"
        "expect_intact()\n");
}

static void every_type_is_checked_against_its_model(void **state)
{
    (void)state;
    assert_script_passes(
        "for type, change in pairs { hash = 'overwrite', zset = 'overwrite', appended = 'append',\n"
        "                            set = 'read', list = 'read' } do\n"
        "    local keys = keyset(type, 300, uniform(1, 90), { type = type })\n"
        "    keys:fill()\n"
        "    expect('type', command('TYPE', keys:name(1)), '==', (type:gsub('appended', "
        "'string')))\n"
        "    local traffic = keys:traffic { insert = 3, delete = 1, [change] = 2,\n"
        "                                   zipf = 1, clients = 3, pipeline = 9 }\n"
        "    wait_until('traffic', function() return traffic:commands() > 3000 end)\n"
        "    traffic:stop()\n"
        "end\n"
        "expect_intact()\n");
}

static void damage_to_any_type_is_found(void **state)
{
    (void)state;
    struct run run =
        start_script("local function filled(type)\n"
                     "    local keys = keyset(type, 9, fixed(9), { type = type })\n"
                     "    keys:fill()\n"
                     "    return keys:name(1), keys\n"
                     "end\n"
                     "command('HSET', filled('hash'), '000000003', 'other')\n"
                     "command('SPOP', (filled('set')))\n"
                     "command('RPOP', (filled('list')))\n"
                     "local zset = filled('zset')\n"
                     "command('ZINCRBY', zset, 0.5, command('ZRANGE', zset, 0, 0)[1])\n"
                     "local log, logs = filled('appended')\n"
                     "logs:append()\n"
                     "command('SETRANGE', log, 0, '!')\n"
                     "expect_intact()\n",
                     NULL);
    assert_contains(process_stdout(finish(run, 1)), "expected == 0, measured 5");
}

static void keys_with_ttls_may_go_neither_early_nor_late(void **state)
{
    (void)state;
    struct run run =
        start_script("local long = keyset('l', 50, fixed(9), { ttl = uniform(900, 999) })\n"
                     "local short = keyset('s', 50, fixed(9), { ttl = fixed(0.01) })\n"
                     "long:fill() short:fill()\n"
                     "expect('TTL', command('TTL', long:name(2)), '>', 800)\n"
                     "sleep(0.2)\n"
                     "command('DEL', long:name(1))\n"
                     "command('SET', short:name(1), 'late')\n"
                     "expect_intact()\n",
                     NULL);
    const char *output = process_stdout(finish(run, 1));
    assert_contains(output, "ok: TTL");
    assert_contains(output, "expected == 0, measured 2");
}

static void a_script_sees_the_doctors_ledger_and_figures(void **state)
{
    (void)state;
    assert_script_passes("keyset('k', 100, fixed(10000)):fill()\n"
                         "local report = doctor()\n"
                         "expect('keys', report.figures.keys, '==', 100)\n"
                         "expect('data', report.ledger.data, '>=', 900000)\n"
                         "expect_no_finding('client-buffers', report)\n");
}

static void values_may_be_larger_than_a_socket_buffer(void **state)
{
    (void)state;
    assert_script_passes("local keys = keyset('k:', 5, fixed(3 * MB + 1))\n"
                         "keys:fill()\n"
                         "expect('size', command('STRLEN', keys:name(5)), '==', 3 * MB + 1)\n"
                         "expect_intact()\n");
}

static void traffic_keeps_the_model_true_and_to_its_rate(void **state)
{
    (void)state;
    assert_script_passes(
        "local keys = keyset('k:', 500, log_normal(50, 1))\n"
        "local traffic = keys:traffic { read = 1, insert = 2, overwrite = 1, delete = 1,\n"
        "                               clients = 7, pipeline = 5, rate = 20000 }\n"
        "wait_until('some traffic', function() return traffic:commands() > 3000 end)\n"
        "local result = traffic:stop()\n"
        "expect('pace', result.commands, '<=', 20000 * result.seconds + 5)\n"
        "expect('model', keys:live(), '==', command('DBSIZE'))\n"
        "expect_intact()\n");
}

/* Only one request is in flight during the stall, so only queueing can raise the median. */
static void a_probe_counts_the_requests_that_a_stall_delayed(void **state)
{
    (void)state;
    assert_script_passes("local requests = probe(1000)\n"
                         "wait_until('a reply', function() return requests:commands() > 0 end)\n"
                         "local pid = info().process_id\n"
                         "os.execute('kill -STOP ' .. pid)\n"
                         "local stalled_at = requests:commands()\n"
                         "sleep(0.5)\n"
                         "os.execute('kill -CONT ' .. pid)\n"
                         "wait_until('the backlog', function()\n"
                         "    return requests:commands() > stalled_at + 400 end)\n"
                         "expect('median', requests:stop().p50, '>', 0.02)\n");
}

static void a_batch_fills_in_its_blanks(void **state)
{
    (void)state;
    assert_script_passes(
        "batch('HSET h:{group} f{n} <{random}>', { to = 10, groups = 3, random = { 42, 42 } })\n"
        "expect('groups', command('DBSIZE'), '==', 3)\n"
        "expect('field', command('HGET', 'h:000000002', 'f000000005'), '==', '<42>')\n"
        "batch('SADD s {value}', { to = 3000, sizes = uniform(20, 900) })\n"
        "local half = batch('SREM s {value}', { to = 4000, every = 2, sizes = uniform(20, 900) })\n"
        "expect('commands', half.commands, '==', 2000)\n"
        "expect('same values', half.hits, '==', 1500)\n");
}

static void a_batch_takes_turns_among_clients_and_reads_arrays(void **state)
{
    (void)state;
    assert_script_passes(
        "local joined = info().total_connections_received\n"
        "batch('MSET {any} x {any} x', { to = 501, groups = 1e8, clients = 7, pipeline = 4 })\n"
        "expect('clients', info().total_connections_received - joined, '==', 7)\n"
        "expect('keys', command('DBSIZE'), '==', 1002)\n"
        "batch('RPUSH l{group} {value}', { to = 9000, groups = 3, sizes = fixed(99) })\n"
        "expect('full', batch('LRANGE l{n} 0 -1', { to = 5 }).hits, '==', 3)\n"
        "expect('nested', batch('LMPOP 1 l{n} LEFT COUNT 9', { to = 5 }).hits, '==', 3)\n");
}

/* Under Zipf's law each tenfold range of ranks is drawn about as often as the next. */
static void a_batch_draws_by_popularity_and_follows_misses(void **state)
{
    (void)state;
    assert_script_passes(
        "local function hits(plan) return batch('GET k{n}', plan).hits end\n"
        "expect('cold', hits { from = 11, to = 100, on_miss = 'SET k{n} x' }, '==', 0)\n"
        "expect('filled', command('DBSIZE'), '==', 90)\n"
        "expect('uniform', math.abs(hits { to = 1000, draws = 20000 } - 1800), '<', 200)\n"
        "local started = now()\n"
        "local popular = hits { to = 1000, draws = 20000, zipf = 1, rate = 100000 }\n"
        "expect('Zipf', math.abs(popular - 6000), '<', 300)\n"
        "expect('pace', now() - started, '>', 0.19)\n");
}

static void a_restart_gives_a_new_empty_server(void **state)
{
    (void)state;
    assert_script_passes("local pid = server.empty.process_id\n"
                         "command('SET', 'k', 'v')\n"
                         "restart()\n"
                         "expect('process', server.empty.process_id, '~=', pid)\n"
                         "expect('keys', command('DBSIZE'), '==', 0)\n");
}

static void lost_changed_and_revived_keys_are_found(void **state)
{
    (void)state;
    struct run run = start_script("local keys = keyset('k:', 100, fixed(21))\n"
                                  "keys:fill { to = 99 }\n"
                                  "command('DEL', keys:name(1))\n"
                                  "command('SETRANGE', keys:name(2), 0, '!')\n"
                                  "command('SETRANGE', keys:name(3), 20, '!')\n"
                                  "command('APPEND', keys:name(4), 'A')\n"
                                  "command('SET', keys:name(100), '')\n"
                                  "expect_intact()\n",
                                  NULL);
    assert_contains(process_stdout(finish(run, 1)),
                    "script.lua:8: keys lost, changed or revived: expected == 0, measured 5");
}

static const char *digest_with_seed(const char *seed)
{
    struct run run = start_script("local keys = keyset('k:', 300, log_normal(30, 1))\n"
                                  "keys:fill()\n"
                                  "keys:delete { fraction = 0.5 }\n"
                                  "say('digest %s', command('DEBUG', 'DIGEST'))\n",
                                  ARGV("--seed", seed));
    const char *digest = strstr(process_stdout(finish(run, 0)), "digest ");
    assert_non_null(digest);
    return test_format("%.47s", digest);
}

static void the_seed_decides_the_data(void **state)
{
    (void)state;
    const char *digest = digest_with_seed("7");
    assert_string_equal(digest, digest_with_seed("7"));
    assert_string_not_equal(digest, digest_with_seed("8"));
}

static void options_reach_the_script_and_the_server(void **state)
{
    (void)state;
    struct run run =
        start_script("local opt = options { n = 1, on = false, word = 'a', kept = 4 }\n"
                     "say('%s %s %s %s', opt.n + scaled(10), opt.on, opt.word, opt.kept)\n"
                     "say(command('CONFIG', 'GET', 'active-defrag-cycle-min')[2] .. '%')\n",
                     ARGV("--set", "n=2", "--set", "on=yes", "--set", "word=b=c", "--scale", "3",
                          "--", "--active-defrag-cycle-min", "17"));
    assert_contains(process_stdout(finish(run, 0)), "\n32 true b=c 4\n17%\n");
}

/* Records 8, 2, 1, 4, 5, 6 in six runs. */
static struct process *run_twice_three_times(const char *last_option)
{
    const char *source = test_format("local file = io.open('%s/runs', 'a')\n"
                                     "file:write('x')\n"
                                     "local value = ({ 8, 2, 1, 4, 5, 6 })[file:seek('end')]\n"
                                     "record('cost', value, 's', 'lower')\n"
                                     "record('speed', value, '', 'higher')\n"
                                     "print('chatter')\n",
                                     test_folder());
    const char *again = server_program(server_stand_in(SNUG));
    return finish(start_script(source, ARGV("--server", again, "--repeat", "3", last_option)), 0);
}

static void servers_are_compared_by_their_medians(void **state)
{
    (void)state;
    const char *table = process_stdout(run_twice_three_times(NULL));
    assert_contains(table, "5.00 +-70%");
    assert_contains(table, "4.00 +-50%    1.25x worse\nspeed");
    assert_contains(table, "4.00 +-50%   1.25x better\n\n");
}

static void json_is_all_that_reaches_standard_output(void **state)
{
    (void)state;
    json_t *report = json_loads(process_stdout(run_twice_three_times("--json")), 0, NULL);
    double median = 0, min = 0, max = 0;
    const char *status = "";
    int unpacked = json_unpack(report, "{ss s[{s{s{sF sF sF}}}]}", "status", &status, "servers",
                               "figures", "cost", "median", &median, "min", &min, "max", &max);
    const char *found = test_format("%d %s %g %g %g", unpacked, status, min, median, max);
    json_decref(report);
    assert_string_equal(found, "0 passed 1 5 8");
}

static void server_text_is_escaped(void **state)
{
    (void)state;
    struct run run = start_script("say(command('ECHO', '\\27[2J\\155'))\n"
                                  "command('\\27[2J')\n",
                                  NULL);
    struct process *process = finish(run, 2);
    assert_contains(process_stdout(process), "\\x1b[2J\\x9b");
    assert_contains(process_stderr(process), "\\x1b[2J");
    assert_null(strchr(process_stderr(process), '\033'));
}

static void the_server_goes_with_the_runner(void **state)
{
    int signal_number = *(const int *)*state;
    signal(SIGINT, SIG_DFL); /* a shell ignores it for background jobs, and children inherit that */
    struct run run = start_script("say('pid %d', info().process_id)\n"
                                  "while true do end\n",
                                  NULL);
    wait_until(strstr(process_stdout(run.process), "\npid "));
    long server = strtol(strstr(process_stdout(run.process), "\npid ") + 5, NULL, 10);
    assert_false(pid_has_ended((pid_t)server));

    process_signal(run.process, signal_number);
    assert_int_equal(process_wait(run.process), 128 + signal_number);
    wait_until(pid_has_ended((pid_t)server));
    if (signal_number != SIGKILL)
        assert_true(is_empty(run.temporary));
}

static const struct script_case {
    const char *source;
    const char *const *options;
    int status;
    const char *message;
} bad_scripts[] = {
    {"\nexpect('size', 3, '<', 2)", NULL, 1, "script.lua:2: size: expected < 2, measured 3"},
    {"wait_until('rain', function() end, { timeout = 0 }) error('went on')", NULL, 1,
     "script.lua:1: rain: expected within 0 s"},
    {"defrag.expect_fragmented(1000) error('went on')", NULL, 1, "fragmentation before defrag"},
    {"\nif then", NULL, 2, "script.lua:2: unexpected symbol"},
    {"\ncommand('GET')", NULL, 2, "script.lua:2: GET: ERR wrong number of arguments"},
    {"keyset('k', 9, fixed(1)):delete { fraction = 2 }", NULL, 2, "'fraction' must be a number"},
    {"keyset('k', 9, fixed(1)):delete { fractoin = 1 }", NULL, 2, "unknown field 'fractoin'"},
    {"local k = keyset('k', 9, fixed(1)) k:traffic { read = 1 } k:fill()", NULL, 2, "stop it"},
    {"config { requirepass = 'x' } keyset('k', 9, fixed(1)):fill()", NULL, 2, "SET: NOAUTH"},
    {"batch('GET {key}', { to = 1 })", NULL, 2, "unknown blank '{key}'"},
    {"batch(' ', { to = 1 })", NULL, 2, "the template is empty"},
    {"batch(('a '):rep(65), { to = 1 })", NULL, 2, "at most 64 pieces"},
    {"batch('GET k', {})", NULL, 2, "'to' must be a number"},
    {"batch('GET', { to = 1 })", NULL, 2, "batch: ERR wrong number of arguments"},
    {"batch('GET k', { to = 1, clients = 2 })", NULL, 2, "need a 'pipeline'"},
    {"expect_finding('client-buffers')", NULL, 1, "expected >= warning, measured none"},
    {"expect_no_finding('fragmentatoin')", NULL, 2, "the doctor has no rule 'fragmentatoin'"},
    {"keyset('k', 9, fixed(1), { type = 'set' }):overwrite()", NULL, 2, "has no 'overwrite'"},
    {"probe(10) restart()", NULL, 2, "cannot outlast their server"},
    {"options { n = 1 }", ARGV("--set", "m=1"), 2, "no option 'm'"},
    {"local declares_nothing", ARGV("--set", "k=1"), 2, "no option 'k'"},
    {"options { n = 1 }", ARGV("--set", "n=x"), 2, "option 'n' takes a number"},
    {"sleep(0)", ARGV("--", "--no-such-option", "1"), 2, "no-such-option"},
    {"sleep(0)", ARGV("--server", "/nonexistent"), 2, "cannot run /nonexistent: No such file"},
    {"os.execute('kill -KILL ' .. info().process_id) while usage() do end", NULL, 2,
     "the server died (Killed); its log ends:"},
};

static void bad_script_is_explained(void **state)
{
    const struct script_case *row = *state;
    struct process *process = finish(start_script(row->source, row->options), row->status);
    assert_contains((row->status == 1 ? process_stdout : process_stderr)(process), row->message);
}

static const struct usage_case {
    const char *arguments[4];
    int status;
    const char *message;
} usages[] = {
    {{"--version"}, 0, "snug " SNUG_VERSION},
    {{"--help"}, 0, "  run "},
    {{"run", "--help"}, 0, "--server PATH"},
    {{"run", "--list"}, 0, "log-normal           Log-normal value sizes"},
    {{"run", "--show", "alternate-deletes"}, 0, "keys:delete { every = 2 }"},
    {{NULL}, 2, "Usage: snug COMMAND"},
    {{"walk"}, 2, "unknown command 'walk'"},
    {{"run"}, 2, "name a workload"},
    {{"run", "nothing"}, 2, "no workload is named 'nothing'"},
    {{"run", "nothing.lua"}, 2, "cannot open nothing.lua"},
    {{"run", "/dev/null"}, 2, "is empty"},
    {{"run", "demo", "budget"}, 2, "one workload at a time"},
    {{"run", "demo", "--all"}, 2, "--all takes no workload"},
    {{"run", "demo", "--watch"}, 2, "--watch needs a terminal"},
    {{"run", "demo", "--allow-keys"}, 2, "name the running server"},
    {{"run", "demo", "--tolerance", "5"}, 2, "--tolerance needs --baseline"},
    {{"run", "demo", "--fast"}, 2, "unknown option '--fast'"},
    {{"run", "demo", "--seed"}, 2, "--seed needs a value"},
    {{"run", "demo", "--seed", "-1"}, 2, "--seed takes a whole number"},
    {{"run", "demo", "--scale", "0"}, 2, "--scale takes a number above 0"},
    {{"run", "demo", "--set", "keys"}, 2, "--set takes NAME=VALUE"},
    {{"run", "demo", "--", "--daemonize"}, 2, "could not be stopped"},
};

static void command_line_is_answered(void **state)
{
    const struct usage_case *row = *state;
    const char *const *words = row->arguments;
    struct process *process =
        process_run(ARGV(build_path("bin/snug"), words[0], words[1], words[2], words[3]));
    assert_int_equal(process_wait(process), row->status);
    assert_contains((row->status == 0 ? process_stdout : process_stderr)(process), row->message);
}

#define CATALOG(workload, server, setting)                                                         \
    test_case(workload " passes on " #server, workload_passes,                                     \
              &(struct catalog_case){workload, server, setting})
#define AFTER(signal)                                                                              \
    test_case("the_server_goes_with_the_runner [" #signal "]", the_server_goes_with_the_runner,    \
              &(int){signal})

int main(void)
{
    const struct CMUnitTest named[] = {
        CATALOG("demo", SNUG, NULL),
        CATALOG("random-deletes", SNUG, RSS_BOUND("slack=300")),
        CATALOG("log-normal", SNUG, RSS_BOUND("slack=300")),
        CATALOG("one-bad-class", SNUG, RSS_BOUND("slack=300")),
        CATALOG("alternate-deletes", SNUG, RSS_BOUND("slack=300")),
        CATALOG("growing-appends", SNUG, RSS_BOUND("slack=300")),
        CATALOG("ttl-waves", SNUG, RSS_BOUND("slack=300")),
        CATALOG("mixed-lives", SNUG, RSS_BOUND("slack=300")),
        CATALOG("steady-churn", SNUG, NULL),
        CATALOG("save-under-writes", SNUG, NULL),
        CATALOG("slow-readers", SNUG, NULL),
        CATALOG("scan-pollution", SNUG, NULL),
        CATALOG("under-writes", SNUG, NULL),
        CATALOG("budget", SNUG, "keys=1000000"),
        CATALOG("empty-server", SNUG, RSS_BOUND("limit_mb=100")),
        CATALOG("throughput", SNUG, "seconds=1"),
        CATALOG("commands", SNUG, "keys=200000"),
        CATALOG("families", SNUG, "members=10000"),
        CATALOG("scripts", SNUG, NULL),
        CATALOG("footprint", SNUG, NULL),
        CATALOG("thinned-collections", SNUG, RSS_BOUND("slack=300")),
        CATALOG("growth", SNUG, "keys=2000000"),
        CATALOG("dead-keys", SNUG, "idle_seconds=1"),
        CATALOG("mass-expiry", SNUG, NULL),
        CATALOG("size-shift", SNUG, "turnovers=1"),
        CATALOG("hit-ratio", SNUG, "seconds=3"),
        CATALOG("lazy-free", SNUG, "members=1000000"),
        CATALOG("save-load", SNUG, NULL),
        CATALOG("random-deletes", VALKEY_9, NULL),
        CATALOG("random-deletes", REDIS_8, NULL),
        TEST(steps_take_the_keys_that_they_select),
        TEST(every_type_is_checked_against_its_model),
        TEST(damage_to_any_type_is_found),
        TEST(keys_with_ttls_may_go_neither_early_nor_late),
        TEST(a_script_sees_the_doctors_ledger_and_figures),
        TEST(values_may_be_larger_than_a_socket_buffer),
        TEST(traffic_keeps_the_model_true_and_to_its_rate),
        TEST(a_probe_counts_the_requests_that_a_stall_delayed),
        TEST(a_batch_fills_in_its_blanks),
        TEST(a_batch_takes_turns_among_clients_and_reads_arrays),
        TEST(a_batch_draws_by_popularity_and_follows_misses),
        TEST(a_restart_gives_a_new_empty_server),
        TEST(lost_changed_and_revived_keys_are_found),
        TEST(the_seed_decides_the_data),
        TEST(options_reach_the_script_and_the_server),
        TEST(servers_are_compared_by_their_medians),
        TEST(json_is_all_that_reaches_standard_output),
        TEST(server_text_is_escaped),
        AFTER(SIGINT),
        AFTER(SIGTERM),
        AFTER(SIGKILL),
    };
    struct CMUnitTest tests[COUNT_OF(named) + COUNT_OF(bad_scripts) + COUNT_OF(usages)];
    struct CMUnitTest *next = mempcpy(tests, named, sizeof named);

    char names[COUNT_OF(tests)][100];
    for (size_t i = 0; i < COUNT_OF(bad_scripts); i++, next++) {
        char *name = names[next - tests];
        snprintf(name, sizeof *names, "bad_script_is_explained [%s]", bad_scripts[i].message);
        *next = test_case(name, bad_script_is_explained, &bad_scripts[i]);
    }
    for (size_t i = 0; i < COUNT_OF(usages); i++, next++) {
        char *name = names[next - tests];
        snprintf(name, sizeof *names, "command_line_is_answered [%s]", usages[i].message);
        *next = test_case(name, command_line_is_answered, &usages[i]);
    }
    return RUN_TESTS(tests);
}
