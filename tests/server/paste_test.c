/* What real servers print, pasted in the ways that people paste it. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "doctor/file/saved.h"
#include "doctor/replies.h"
#include "tests/support/client.h"

static struct error error;

static const struct saved *open_bytes(const char *bytes, size_t length)
{
    const char *path = test_format("%s/paste.txt", test_folder());
    FILE *file = fopen(path, "w");

    assert_int_equal(fwrite(bytes, 1, length, file), length);
    fclose(file);

    struct saved *saved = saved_open(path, &error);
    return saved ? test_adopt(saved) : NULL;
}

static const struct patient *paste(const char *text)
{
    const struct saved *saved = open_bytes(text, strlen(text));

    if (!saved)
        test_fail("%s", error.text);
    assert_int_equal(saved->count, 1);
    return saved->servers;
}

static void assert_refused(const char *text, const char *why)
{
    assert_null(open_bytes(text, strlen(text)));
    assert_contains(error.text, "paste.txt");
    assert_contains(error.text, why);
}

#define assert_figure(text, figure, value) assert_true(paste(text)->now.figures[figure] == (value))

static void assert_same(const struct snapshot *a, const struct snapshot *b, const char *form)
{
    for (size_t i = 0; i < FIGURES; i++)
        if (a->figures[i] != b->figures[i] && (known(a->figures[i]) || known(b->figures[i])))
            test_fail("%s: %s is %f, not %f", form, figure_rows[i].name, a->figures[i],
                      b->figures[i]);
    for (size_t i = 0; i < WORDS; i++)
        if (i != W_ADDRESS && strcasecmp(a->words[i], b->words[i]) != 0)
            test_fail("%s: %s is '%s', not '%s'", form, word_rows[i].name, a->words[i],
                      b->words[i]);
    if (a->sources != b->sources || a->bin_count != b->bin_count ||
        a->client_count != b->client_count)
        test_fail("%s: other sources, bins or clients", form);
    assert_memory_equal(a->bins, b->bins, a->bin_count * sizeof *a->bins);
}

/* ---- What happens to text ---- */

static const struct mangling {
    const char *name;
    const char *opening, *line_start, *line_end, *closing; /* a line's start may have its number */
    char from;
    const char *to;
    bool upper, for_fields_only;
} manglings[] = {
    {"CRLF and a BOM", "\ufeff", "", "\r\n", "", .upper = false},
    {"lone CR", "", "", "\r", "", .upper = false},
    {"a prompt", "$ redis-cli\n127.0.0.1:6379> config get save maxmemory\n", "", "\n",
     "127.0.0.1:6379> ", .upper = false},
    {"quoted mail", "On Monday, Sam wrote:\n", "> > ", " \n", "Is that much fragmentation bad?",
     .upper = false},
    {"Markdown", "Our cache:\n\n```text\n", "", "\n", "```\n", .upper = false},
    {"indented", "", "\t  ", "\n", "", .upper = false},
    {"cat -n", "", "%6d\t", "\n", "", .upper = false},
    {"grep -n", "", "%d:", "\n", "", .upper = false},
    {"one string", "\"", "", "\\r\\n", "\"", .from = '"', .to = "\\\""},
    {"non-breaking spaces", "", "\u00a0", "\n", "", .from = ' ', .to = "\u00a0"},
    {"colours", "", "\x1b[1;32m", "\x1b[0m\n", "", .upper = false},
    {"upper case", "", "", "\n", "", .upper = true},
    {"one line", "", "", " ", "", .for_fields_only = true},
    {"double spacing", "", "", "\n\n", "", .for_fields_only = true},
    {"spaced", "", "- ", "\n", "", ':', ": ", .for_fields_only = true},
};

static char *mangle(const char *text, const struct mangling *how)
{
    char *mangled;
    size_t length;
    FILE *out = open_memstream(&mangled, &length);

    fputs(how->opening, out);
    for (int line = 1; *text; line++) {
        fprintf(out, how->line_start, line);
        for (; *text && *text != '\n'; text++)
            if (*text == how->from)
                fputs(how->to, out);
            else if (*text != '\r')
                fputc(how->upper ? toupper(*text) : *text, out);
        text += *text != '\0';
        fputs(how->line_end, out);
    }
    fputs(how->closing, out);
    fclose(out);
    return test_adopt(mangled);
}

/* Returns what the text says, however it is pasted. */
static const struct snapshot *paste_every_way(const char *text, bool has_fields)
{
    const struct patient *plain = paste(text);

    assert_false(plain->has_before);
    for (const struct mangling *how = manglings; how < manglings + COUNT_OF(manglings); how++)
        if (has_fields || !how->for_fields_only)
            assert_same(&paste(mangle(text, how))->now, &plain->now, how->name);
    return &plain->now;
}

/* ---- Real output ---- */

static const char *const cli_forms[][2] = {
    {"-2", "--raw"}, {"-2", "--no-raw"}, {"-3", "--raw"},  {"-3", "--no-raw"},
    {"-2", "--csv"}, {"-2", "--json"},   {"-3", "--json"},
};

static const char *cli(const struct server *server, const char *const form[2], const char *command)
{
    const char *program = test_require("/usr/bin/redis-cli", ".ci/packages interop");
    struct process *process =
        process_run(ARGV("sh", "-c",
                         test_format("set -f; '%s' -p %d %s %s %s", program, server->port, form[0],
                                     form[1], command)));

    assert_int_equal(process_wait(process), 0);
    return process_stdout(process);
}

static struct server *start_filled(void **state, struct client **client)
{
    struct server *server =
        server_start((enum server_kind)(uintptr_t)*state,
                     ARGV("--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lfu",
                          "--hash-max-listpack-value", "99", "--activerehashing", "no"));

    *client = client_connect(server);
    for (int i = 0; i < 300; i++) {
        assert_reply(*client, test_format("SELECT %d", i % 2), "+OK");
        assert_reply(*client, test_format("SET key:%d \"v\"*%d EX 1000", i, i + 1), "+OK");
    }
    return server;
}

static void info_is_read_however_it_is_pasted(void **state)
{
    struct client *client;
    struct snapshot *direct = test_alloc(sizeof *direct);
    const struct server *server = start_filled(state, &client);
    const char *text = cli(server, cli_forms[0], "INFO EVERYTHING");

    snapshot_init(direct);
    assert_true(replies_read_info(direct, text));
    assert_true(direct->figures[F_KEYS] == 300);
    assert_same(paste_every_way(text, true), direct, "as printed");
    for (size_t i = 0; i < COUNT_OF(cli_forms); i++)
        assert_figure(cli(server, cli_forms[i], "INFO"), F_KEYS, 300);
}

static void memory_stats_is_read_in_every_form(void **state)
{
    struct client *client;
    const struct server *server = start_filled(state, &client);
    const struct reply *stats = client_call(client, "MEMORY STATS");
    double tables = 0;

    for (size_t i = 1; i < stats->count; i += 2)
        tables += stats->elements[i].count ? (double)stats->elements[i].elements[1].integer : 0;
    assert_true(tables > 0);
    for (size_t i = 0; i < COUNT_OF(cli_forms); i++) {
        const struct snapshot *now =
            paste_every_way(cli(server, cli_forms[i], "MEMORY STATS"), false);

        assert_int_equal(now->sources, FROM(STATS));
        assert_true(now->figures[F_KEYS] == 300 && now->figures[F_MAIN_TABLES] == tables);
        assert_true(now->figures[F_USED] > 50000 && now->figures[F_RATIO] > 0 &&
                    now->figures[F_RSS] > 0);
    }
}

static void settings_are_read_in_every_form(void **state)
{
    struct client *client;
    const struct server *server = start_filled(state, &client);

    for (size_t i = 0; i < COUNT_OF(cli_forms); i++) {
        const struct snapshot *now =
            paste_every_way(cli(server, cli_forms[i], "CONFIG GET *"), false);

        assert_true(now->figures[F_MAXMEMORY] == 1 << 30 && now->figures[F_HASH_PACK_VALUE] == 99);
        assert_true(known(now->figures[F_DEFRAG_ON]));
        assert_string_equal(now->words[W_POLICY], "allkeys-lfu");
        assert_string_equal(now->words[W_SAVE_POINTS], "");
        assert_contains(now->words[W_OUTPUT_LIMITS], "normal 0 0 0 ");
    }
    /* The order is the server's, and any may come first. */
    assert_true(paste_every_way("activedefrag\nyes\nmaxmemory\n5\n", false)->figures[F_DEFRAG_ON] ==
                1);
}

static void several_replies_in_one_file_add_up(void **state)
{
    struct client *client;
    const struct server *server = start_filled(state, &client);
    const char *const commands[] = {"INFO memory",
                                    "CLIENT LIST",
                                    "MEMORY STATS",
                                    "INFO server",
                                    server->kind == SNUG ? "MEMORY BINS" : "MEMORY MALLOC-STATS",
                                    "CONFIG GET activedefrag maxmemory"};
    const char *text = "";

    for (size_t i = 0; i < COUNT_OF(commands); i++)
        text = test_format("%s> %s\n%s", text, commands[i], cli(server, cli_forms[1], commands[i]));

    const struct snapshot *now = paste_every_way(text, false);
    assert_int_equal(now->sources,
                     FROM(INFO) | FROM(CLIENTS) | FROM(STATS) | FROM(BINS) | FROM(CONFIG));
    assert_true(now->figures[F_PID] == process_id(server->process));
    assert_in_range(now->bin_count, 10, SNAPSHOT_BINS);
    assert_in_range(now->client_count, 2, 3);
}

static void of_two_infos_the_later_is_the_present(void **state)
{
    struct client *client;
    const struct server *server = start_filled(state, &client);
    const char *earlier = cli(server, cli_forms[0], "INFO");

    assert_reply(client, "FLUSHALL", "+OK");

    const char *later = cli(server, cli_forms[0], "INFO");
    for (int reversed = 0; reversed < 2; reversed++) {
        const struct patient *both =
            paste(test_format("%s%s", reversed ? later : earlier, reversed ? earlier : later));

        assert_true(both->has_before);
        assert_same(&both->before, &paste(earlier)->now, "earlier");
        assert_same(&both->now, &paste(later)->now, "later");
    }
}

/* ---- Written by hand ---- */

static void a_few_lines_are_enough(void **state)
{
    const struct patient *two = paste("used_memory:1\nmaxmemory:9\nused_memory:2\nmaxmemory:9");

    (void)state;
    assert_true(two->before.figures[F_USED] == 1 && two->now.figures[F_USED] == 2);
    assert_true(two->before.figures[F_MAXMEMORY] == 9 && two->now.figures[F_MAXMEMORY] == 9);
    assert_false(paste("Why used_memory:5?\nused_memory_rss:7\nused_memory:5")->has_before);
    assert_figure("used_memory:8\nmem_fragmentation_ratio:5.23\nIs mem_fragmentation_ratio: 5.2?",
                  F_USED, 8);
    assert_figure("mem_fragmentation_ratio:5.23\nmem_fragmentation_ratio: 5.2 seems high", F_RATIO,
                  5.23);
    assert_figure("used_memory: 1,234,567", F_USED, 1234567);
    assert_figure("| used_memory | 1 234 567 |", F_USED, 1234567);
    assert_figure("**used\\_memory**: `12`", F_USED, 12);
    assert_figure("used_memory:12used_memory_human:12Bused_memory_rss:34maxmemory:5", F_RSS, 34);
    assert_figure("used_memory_human:1.50G\nused_memory_rss_human:3.00G", F_RSS, 3.0 * (1 << 30));
    assert_figure("used_memory:1000\nused_memory_human:1.00K\nso used_memory: 1 KB", F_USED, 1000);
    assert_figure("maxmemory 4gb\n# maxmemory 1gb", F_MAXMEMORY, 4.0 * (1 << 30));
    assert_figure("$15\r\ntotal.allocated\r\n:123\r\n", F_USED, 123);
}

static void python_dictionaries_are_read(void **state)
{
    (void)state;
    assert_figure("{'used_memory': 7, 'db0': {'keys': 5, 'expires': 1}, 'db1': {'keys': 6}}",
                  F_KEYS, 11);
    assert_figure(
        "{b'db.0': {b'overhead.hashtable.main': 72},\n b'db.1': {b'overhead.hashtable.main': 72}}",
        F_MAIN_TABLES, 144);
    assert_figure("{'fragmentation': '1.5', 'total.allocated': 8}", F_RATIO, 1.5);
}

static void the_kernels_lines_are_in_kilobytes(void **state)
{
    const char *host = "used_memory:1\nMemTotal: 9 kB\nAnonHugePages: 2048 kB\nSwap: 2047 0 2047";

    (void)state;
    assert_figure("VmRSS:\t 100 kB\nVmSwap:\t    2048 kB\n", F_SWAPPED, 2 << 20);
    assert_figure("VmRSS:\t 100 kB\nVmSwap:\t    0 kB\n", F_RSS, 102400);
    assert_figure("Rss: 9 kB\nAnonHugePages:      4096 kB\nSwap: 0 kB\n", F_HUGE_PAGES, 4 << 20);
    assert_figure("Rss: 9 kB\nSwap: 1 kB\n", F_SWAPPED, 1024);
    assert_int_equal(paste(host)->now.sources, FROM(INFO));
}

static void utf16_is_read_in_either_order(void **state)
{
    static const char text[] = "used_memory:42\r\n";

    (void)state;
    for (size_t big = 0; big < 2; big++) {
        char wide[2 * sizeof text] = {big ? '\xfe' : '\xff', big ? '\xff' : '\xfe'};

        for (size_t i = 0; text[i]; i++)
            wide[2 + 2 * i + big] = text[i];
        assert_true(open_bytes(wide, sizeof wide)->servers->now.figures[F_USED] == 42);
    }
}

static void what_cannot_be_read_is_refused_with_the_reason(void **state)
{
    size_t huge = 17 << 20;

    (void)state;
    assert_refused("", "nothing that is known");
    assert_refused("(error) NOAUTH Authentication required. Please save the keys: 3",
                   "nothing that is known");
    assert_refused("mem_fragmentation_ratio:1,52", "\"mem_fragmentation_ratio:1,52\" is ambiguous");
    assert_refused("used_memory:1.234.567", "ambiguous");
    assert_refused("used_memory:1.23E+09", "ambiguous");
    assert_refused("run_id:aa\nused_memory:1\nrun_id:bb\nused_memory:2", "two servers");
    assert_null(open_bytes("used_memory:1\0", 14));
    assert_contains(error.text, "not text");
    assert_null(open_bytes(memset(test_alloc(huge), '\n', huge), huge));
    assert_contains(error.text, "16 MB at most");
    assert_null(saved_open(test_folder(), &error));
    assert_contains(error.text, "Is a directory");
    assert_true(open_bytes("REDIS0012\xfa", 10)->is_rdb);
    assert_true(open_bytes("VALKEY080\xfa", 10)->is_rdb);
}

#define ON(function, kind) test_case(#function " [" #kind "]", function, (void *)(kind))
#define ON_ALL(function)                                                                           \
    ON(function, SNUG), ON(function, VALKEY_9), ON(function, REDIS_8), ON(function, REDIS_7)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_ALL(info_is_read_however_it_is_pasted),
        ON_ALL(memory_stats_is_read_in_every_form),
        ON_ALL(settings_are_read_in_every_form),
        ON_ALL(several_replies_in_one_file_add_up),
        ON_ALL(of_two_infos_the_later_is_the_present),
        TEST(a_few_lines_are_enough),
        TEST(python_dictionaries_are_read),
        TEST(the_kernels_lines_are_in_kilobytes),
        TEST(utf16_is_read_in_either_order),
        TEST(what_cannot_be_read_is_refused_with_the_reason),
    };

    return RUN_TESTS(tests);
}
