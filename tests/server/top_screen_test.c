/* `snug top` in a real terminal: its views, its keys, and its manners. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/client.h"
#include "tests/support/screen.h"

struct setting {
    enum server_kind kind;
    int width, height;
};

/* Sessions with a deadline, two thirds of them deleted; some carts; and one long list. */
static struct client *fill(const struct server *server)
{
    struct client *client = client_connect(server);

    for (int step = 0; step < 2; step++) {
        for (int i = 0; i < 3000; i++)
            if (step == 0)
                client_send(client, "SET session:%d \"v\"*900 EX 3000", i);
            else
                client_send(client, i % 3 ? "DEL session:%d" : "HSET cart:%d item 1", i);
        for (int i = 0; i < 3000; i++)
            client_read(client);
    }
    assert_reply(client, "RPUSH queue \"a\"*50000 \"b\"*50000", "2");
    return client;
}

static struct screen *open_top(const struct server *server, int width, int height,
                               const char *variables)
{
    struct screen *screen =
        screen_open(width, height, "%s snug top -p %d --interval 0.2", variables, server->port);

    screen_await(screen, "mem_fragmentation_ratio");
    return screen;
}

/* Every row between the tabs and the keys is framed out to the last column. */
static void await_whole_frames(struct screen *screen, int width, int height)
{
    screen_await(screen, "^ q Quit");
    screen_await(screen, test_format("\n([╭│╰][^\n]{%d}[╮│┃╯]\n){%d}", width - 2, height - 4));
}

static void every_view_fills_the_screen(void **state)
{
    const struct setting *setting = *state;
    struct server *server = server_start(setting->kind, NULL);
    const char *const views[][3] = {
        {"1", "Where .* of RSS went", "2,001 keys"},
        {"2", "Reclaimable", "1 KB .* 3[0-9]% .*session:"},
        {"3", server->kind == SNUG ? "Heap map" : "Occupancy by size class", "(■.*■|▇.*▇)"},
        {"4", "session:\\* +string +1.00k", "queue +(0 +)?list"},
        {"5", "Findings", "Timeline"},
        {"6", "Nodes", test_format("127.0.0.1:%d.*primary", server->port)},
    };

    fill(server);
    struct screen *screen = open_top(server, setting->width, setting->height, "");
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        screen_press(screen, views[i][0]);
        screen_await(screen, views[i][1]);
        screen_await(screen, views[i][2]);
        await_whole_frames(screen, setting->width, setting->height);
    }
    screen_quit(screen);
}

static void the_kernel_view_traces_or_says_why_not(void **state)
{
    struct server *server = server_start(SNUG, NULL);
    const char *path = test_format("%s/record.jsonl", test_folder());
    struct screen *screen =
        screen_open(80, 24, "snug top -p %d --interval 0.2 --record %s", server->port, path);
    struct process *trace =
        process_run(ARGV(build_path("bin/snug"), "trace", "--pid",
                         test_format("%d", process_id(server->process)), "--duration", "0.01"));

    (void)state;
    screen_await(screen, "Activity");
    screen_press(screen, "BTab");
    if (process_wait(trace) == 0) {
        screen_await(screen, "traced for");
        fill(server);
        screen_await(screen, "page faults .* [1-9][0-9.]+k? [│┃]");
        screen_press(screen, "Tab");
        wait_until(!strstr(process_stdout(process_run(ARGV(
                               "ls", "-l", test_format("/proc/%d/fd", screen_program(screen))))),
                           "bpf"));
        /* What the rules are given still has the trace, in the other views too. */
        wait_until(text_matches(process_stdout(process_run(ARGV("tail", "-1", path))),
                                "\"traced_faults\":[1-9].*\"traced_stall_seconds\""));
    } else {
        screen_await(screen, "cannot be traced");
    }
    screen_quit(screen);
}

static void the_heap_map_agrees_with_the_size_classes(void **state)
{
    struct server *server = server_start(SNUG, NULL);
    struct client *client = fill(server);
    struct screen *screen = open_top(server, 80, 24, "");

    (void)state;
    screen_press(screen, "3");
    screen_await(screen, "slabs 3\\.[0-9]+ MB  live 1\\.[0-9]+ MB");
    assert_reply(client, "MEMORY DEFRAG", "+OK");

    const char *slabs = strstr(screen_await(screen, "slabs 1\\.[0-9]+ MB  live"), "│ slabs ");
    screen_press(screen, "2");
    screen_await(screen, test_format("%.7s in slabs", slabs + strlen("│ slabs ")));
    screen_quit(screen);
}

static void keys_are_sampled_only_for_a_view_that_shows_them(void **state)
{
    struct server *server = server_start(REDIS_7, NULL);
    struct client *client = fill(server);
    struct screen *screen = open_top(server, 80, 24, "");

    (void)state;
    screen_await(screen, "commands +[1-9]");
    assert_null(strstr(client_call(client, "INFO commandstats")->text, "cmdstat_scan"));
    screen_press(screen, "4");
    screen_await(screen, "session:");
    assert_contains(client_call(client, "INFO commandstats")->text, "cmdstat_scan");
    screen_quit(screen);
}

static void tables_sort_filter_and_open(void **state)
{
    struct server *server = server_start(SNUG, NULL);

    (void)state;
    fill(server);
    struct screen *screen = open_top(server, 80, 24, "");
    screen_press(screen, "4");
    screen_await(screen, "Bytes▼.*\n│ session:");
    screen_press(screen, "r");
    screen_await(screen, "Bytes▲.*\n.*\n.*\n│ session:");
    screen_press(screen, "s");
    screen_await(screen, "Each▼.*\n│ queue");
    screen_press(screen, "/", "CART", "Enter");
    screen_await(screen, "filter: CART.*\n.*\n│ cart:.*\n│ +│");
    screen_press(screen, "Enter");
    screen_await(screen, "keys +1,000, mostly of type hash");
    screen_press(screen, "Escape");
    screen_await(screen, "filter: CART");
    screen_press(screen, "Escape");
    screen_await(screen, "Key patterns.*\n.*\n│ queue");
    screen_press(screen, "o", "Enter");
    screen_await(screen, "type +list, in database 0");
    screen_press(screen, "?");
    screen_await(screen, "Space +Pause, or go on");
    screen_press(screen, "q");
    screen_await_no(screen, "Pause, or go on");
    screen_quit(screen);
}

static void space_holds_the_figures_and_plus_sets_the_interval(void **state)
{
    struct server *server = server_start(SNUG, NULL);
    struct screen *screen = open_top(server, 80, 24, "");

    (void)state;
    screen_press(screen, "+");
    screen_await(screen, "every 0.25 s");
    screen_press(screen, "-", "Space");
    screen_await(screen, "PAUSED");

    struct client *client = fill(server);
    long long commands = info_integer(client, "total_commands_processed"), own = 0;
    wait_until(info_integer(client, "total_commands_processed") > commands + ++own + 6);
    assert_contains(screen_text(screen), " 0 keys");
    screen_press(screen, "Space");
    screen_await(screen, "every 0.1 s");
    screen_await(screen, "2,001 keys");
    screen_quit(screen);
}

static void hostile_key_names_are_shown_escaped(void **state)
{
    struct server *server = server_start(SNUG, NULL);
    struct client *client = client_connect(server);

    (void)state;
    assert_reply(client, "SET \"\\x1b]2;owned\\x07\\x1b[2J\" \"v\"*9000", "+OK");
    assert_reply(client, "SET \"bad\\xff\\xc3\\r\\n%n%s\" \"v\"*7000", "+OK");
    assert_reply(client, "SET \"\\xe6\\xbc\\xa2\\xe5\\xad\\x97\" \"v\"*5000", "+OK");
    assert_reply(client, "SET \"long\"*900 \"v\"*100", "+OK");

    struct screen *screen = open_top(server, 80, 24, "");
    screen_press(screen, "4");
    screen_await(screen, "\\\\x1b]2;owned");
    screen_await(screen, "bad\\\\xff\\\\xc3");
    screen_await(screen, "\\\\xe6\\\\xbc");
    await_whole_frames(screen, 80, 24);
    screen_press(screen, "o", "Enter");
    screen_await(screen, "owned\\\\x07");
    await_whole_frames(screen, 80, 24);
    assert_string_not_equal(screen_fact(screen, "pane_title"), "owned");
    screen_quit(screen);
}

static void it_reflows_to_any_size(void **state)
{
    static const int sizes[][2] = {{200, 60}, {1, 1}, {30, 8}, {47, 13}, {300, 9}, {31, 70}};
    struct server *server = server_start(SNUG, NULL);

    (void)state;
    fill(server);
    struct screen *screen = open_top(server, 80, 24, "COLUMNS=80 LINES=24");
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        screen_resize(screen, sizes[i][0], sizes[i][1]);
        if (sizes[i][0] > 1)
            screen_await(screen, test_format("^╭ mem_frag.{%d}╮$", sizes[i][0] - 11));
        screen_press(screen, "2", "End", "3", "4", "Enter", "BSpace", "5", "6", "?", "x", "1", "u",
                     "n");
    }
    screen_resize(screen, 20, 5);
    screen_await(screen, "Too small");
    screen_resize(screen, 80, 24);
    await_whole_frames(screen, 80, 24);
    screen_quit(screen);
}

struct look {
    const char *variables;
    const char *wanted, *unwanted;
};

static void it_keeps_to_what_the_terminal_can_show(void **state)
{
    const struct look *look = *state;
    struct server *server = server_start(SNUG, NULL);

    fill(server);
    struct screen *screen = open_top(server, 80, 24, look->variables);
    const char *const views[][2] = {{"2", "session:"}, {"3", "given back"}, {"4", "Expires"},
                                    {"5", "HEALTHY"},  {"6", "healthy"},    {"1", "Activity"}};
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        screen_press(screen, views[i][0]);
        screen_await(screen, views[i][1]);

        const char *text = screen_colours(screen);
        if (!text_matches(text, look->wanted) || text_matches(text, look->unwanted))
            test_fail("view %s looks wrong:\n%s", views[i][0], text);
    }
    screen_quit(screen);
}

static void a_terminal_without_a_cursor_gets_lines(void **state)
{
    struct server *server = server_start(SNUG, NULL);
    const char *const types[] = {"dumb", "no-such-terminal"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        struct screen *screen =
            screen_open(120, 24, "TERM=%s snug top -p %d", types[i], server->port);

        screen_await(screen, "printing lines\ntime +used.*\n.*healthy");
    }
}

static void suspending_gives_the_terminal_back_for_a_while(void **state)
{
    struct screen *screen = open_top(server_start(SNUG, NULL), 80, 24, "");

    (void)state;
    screen_press(screen, "C-z");
    screen_await_exit(screen, 128 + SIGTSTP);
    screen_resize(screen, 100, 30);
    screen_press(screen, "fg; echo status $?", "Enter");
    await_whole_frames(screen, 100, 30);
    screen_quit(screen);
}

static void a_signal_gives_the_terminal_back(void **state)
{
    static const int signals[] = {SIGTERM, SIGHUP, SIGABRT};
    struct server *server = server_start(SNUG, NULL);

    (void)state;
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct screen *screen = open_top(server, 80, 24, "ulimit -c 0;");

        kill(screen_program(screen), signals[i]);
        screen_await_exit(screen, 128 + signals[i]);
    }
}

#define VIEWS(name, ...)                                                                           \
    test_case("every_view_fills_the_screen/" name, every_view_fills_the_screen,                    \
              &(struct setting){__VA_ARGS__})
#define LOOK(name, ...)                                                                            \
    test_case("it_keeps_to_what_the_terminal_can_show/" name,                                      \
              it_keeps_to_what_the_terminal_can_show, &(struct look){__VA_ARGS__})

int main(void)
{
    const struct CMUnitTest tests[] = {
        VIEWS("snug at 80x24", SNUG, 80, 24),
        VIEWS("snug at 200x60", SNUG, 200, 60),
        VIEWS("Valkey at 80x24", VALKEY_9, 80, 24),
        VIEWS("Redis at 200x60", REDIS_8, 200, 60),
        TEST(the_kernel_view_traces_or_says_why_not),
        TEST(the_heap_map_agrees_with_the_size_classes),
        TEST(keys_are_sampled_only_for_a_view_that_shows_them),
        TEST(tables_sort_filter_and_open),
        TEST(space_holds_the_figures_and_plus_sets_the_interval),
        TEST(hostile_key_names_are_shown_escaped),
        TEST(it_reflows_to_any_size),
        LOOK("no colour", "NO_COLOR=1", "\033\\[(1;)?7m", "\033\\[[34][0-8]"),
        LOOK("eight colours", "TERM=screen", "\033\\[36m", "[34]8;5;"),
        LOOK("ASCII", "LC_ALL=C", "-----\\+", "[^\001-\177]"),
        TEST(a_terminal_without_a_cursor_gets_lines),
        TEST(suspending_gives_the_terminal_back_for_a_while),
        TEST(a_signal_gives_the_terminal_back),
    };
    return RUN_TESTS(tests);
}
