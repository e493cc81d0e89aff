/* `snug top`: opens a watch on servers or on a recording, and shows it as a screen or as lines. */
#include <stdlib.h>
#include <string.h>

#include "doctor/escape.h"
#include "tui/connection.h"
#include "tui/console/console.h"
#include "tui/screen/terminal.h"
#include "tui/subcommand.h"
#include "tui/top_lines.h"

#define SHORTEST_INTERVAL 0.05
#define LONGEST_INTERVAL 86400.0

struct top_options {
    double interval;
    uint64_t count;
    char *record, *replay;
    bool plain, json, read_only, no_cluster, help;
    struct connection_options connection;
};

#define FIELD(name) offsetof(struct top_options, name)

static const struct option_row rows[] = {
    {"interval", "S", parse_seconds, FIELD(interval), "Look every S seconds (1)"},
    {"read-only", NULL, parse_flag, FIELD(read_only), "Offer no actions"},
    {"record", "FILE", parse_word, FIELD(record), "Append each snapshot to FILE, as JSON Lines"},
    {"replay", "FILE", parse_word, FIELD(replay), "Play such a file, in place of a server"},
    {"no-cluster", NULL, parse_flag, FIELD(no_cluster), "Watch only this node of a cluster"},
    {"plain", NULL, parse_flag, FIELD(plain), "Print lines, even on a terminal"},
    {"count", "N", parse_count, FIELD(count), "Print N lines for each server, and stop"},
    {"json", NULL, parse_flag, FIELD(json), "Print each line as a JSON object"},
    {"help", NULL, parse_flag, FIELD(help), "Print this"},
    {0},
};

static const struct syntax syntax = {
    .usage = "Usage: snug top [CONNECTION-OPTION]... [OPTION]...\n"
             "       snug top --replay FILE [OPTION]...\n\n"
             "Shows the memory of a Redis, Valkey or snug server, live. Give -u more than once\n"
             "for several servers. Without a terminal, prints a line for each interval.\n",
    .epilogue = "On the screen, ? lists the keys and q quits.\n",
    .groups = {{"Options", rows, 0}, CONNECTION_GROUP(struct top_options, connection)},
};

static bool settle(const struct top_options *options, struct error *error)
{
    if (options->replay && (options->record || connection_is_named(&options->connection)))
        return error_set(error, "--replay goes with neither --record nor a server's address");
    if (options->record && strcmp(options->record, "-") == 0)
        return error_set(error, "--record needs a file; --json prints to standard output");
    if (options->interval < SHORTEST_INTERVAL || options->interval > LONGEST_INTERVAL)
        return error_set(error, "--interval must be from %g seconds to a day", SHORTEST_INTERVAL);
    return true;
}

static bool open_watch(struct watch *watch, const struct top_options *options, struct error *error)
{
    if (options->replay)
        return watch_replay(watch, options->replay, error);

    struct address addresses[WORD_LIST_MAX];
    size_t count = connection_addresses(&options->connection, addresses, WORD_LIST_MAX, error);

    if (!count ||
        !watch_connect(watch, addresses, count, !options->no_cluster, options->interval, error))
        return false;
    return !options->record ||
           (watch->recorder = recorder_open(options->record, RECORDER_APPEND, error));
}

static bool show(struct watch *watch, const struct top_options *options, struct error *error)
{
    const struct console_options looks = {.title = "snug top", .read_only = options->read_only};
    struct console console;

    if (options->plain || options->json || options->count || !terminal_is_usable())
        return top_print_lines(watch, options->count, options->json, error);
    if (!console_open(&console, watch, looks, error))
        return false;
    while (console_turn(&console, -1))
        continue;
    console_close(&console);
    return !options->record || watch->recorder || error_set(error, "%s", console.caption);
}

enum status top_main(int argc, char **argv)
{
    struct top_options options = {.interval = 1};
    struct watch watch = {.bell = -1};
    struct error error;

    if (!options_parse(&syntax, &options, argc, argv, NULL, &error) || !settle(&options, &error)) {
        fprintf(stderr, "snug top: %s; see 'snug top --help'\n", escape(error.text).text);
        return STATUS_COULD_NOT_RUN;
    }
    if (options.help) {
        options_print_help(&syntax, stdout);
        return STATUS_PASSED;
    }

    bool shown = open_watch(&watch, &options, &error) && show(&watch, &options, &error);
    watch_close(&watch);
    terminal_pass_signal_on();
    if (!shown)
        fprintf(stderr, "snug top: %s\n", escape(error.text).text);
    return shown ? STATUS_PASSED : STATUS_COULD_NOT_RUN;
}
