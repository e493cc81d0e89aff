#include "tui/run_options.h"

#include <getopt.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

/* Each stores `text` in a field, and returns NULL, or else what it would have accepted. */
typedef const char *parser(void *field, char *text);

static const char *parse_flag(void *field, char *text __attribute__((unused)))
{
    *(bool *)field = true;
    return NULL;
}

static const char *parse_word(void *field, char *text)
{
    *(char **)field = text;
    return NULL;
}

static const char *parse_another(void *field, char *text)
{
    struct word_list *list = field;
    if (list->count == RUN_LIST_MAX)
        return "no more values";
    list->words[list->count++] = text;
    return NULL;
}

static const char *parse_setting(void *field, char *text)
{
    return strchr(text, '=') ? parse_another(field, text) : "NAME=VALUE";
}

static bool read_integer(uint64_t *value, const char *text, uint64_t min, uint64_t max)
{
    char *end;
    *value = strtoull(text, &end, 10);
    return end != text && *end == '\0' && *value >= min && *value <= max;
}

static const char *parse_seed(void *field, char *text)
{
    return read_integer(field, text, 0, UINT32_MAX) ? NULL : "a whole number from 0 to 4294967295";
}

static const char *parse_repeat(void *field, char *text)
{
    return read_integer(field, text, 1, 1000) ? NULL : "a whole number from 1 to 1000";
}

static const char *parse_scale(void *field, char *text)
{
    char *end;
    double scale = *(double *)field = strtod(text, &end);
    return *end == '\0' && scale > 0 && scale <= 1000 ? NULL : "a number above 0, up to 1000";
}

#define FIELD(name) offsetof(struct run_options, name)

static const struct row {
    const char *name;
    const char *argument;
    parser *parse;
    size_t field;
    const char *help;
} rows[] = {
    {"server", "PATH", parse_another, FIELD(servers),
     "A server to start; repeat to compare (snug-server)"},
    {"scale", "X", parse_scale, FIELD(scale), "Multiply the number of keys (1)"},
    {"seed", "N", parse_seed, FIELD(seed), "Choose other values and other victims (1)"},
    {"set", "NAME=VALUE", parse_setting, FIELD(settings), "Set one of the workload's options"},
    {"repeat", "N", parse_repeat, FIELD(repeat), "Run N times; report medians and spread (1)"},
    {"json", NULL, parse_flag, FIELD(json), "Report as JSON; progress goes to standard error"},
    {"list", NULL, parse_flag, FIELD(list), "List the built-in workloads"},
    {"show", "NAME", parse_word, FIELD(show), "Print a workload's script, with its options"},
    {"help", NULL, parse_flag, FIELD(help), "Print this"},
};

enum {
    ROW_COUNT = sizeof rows / sizeof *rows,
    OPERAND = 1,     /* as getopt reports one */
    FIRST_ROW = 256, /* beyond any character that getopt may return */
};

void run_options_print_help(FILE *out)
{
    fputs("Usage: snug run NAME|FILE.lua [OPTION]... [-- SERVER-OPTION...]\n\n"
          "Runs a workload on a private server, which it starts and removes.\n\n",
          out);
    for (const struct row *row = rows; row < rows + ROW_COUNT; row++)
        fprintf(out, "  --%s %-*s %s\n", row->name, 15 - (int)strlen(row->name),
                row->argument ? row->argument : "", row->help);
    fputs("\nExit status: 0 passed, 1 an expectation failed, 2 could not run.\n", out);
}

/* Acts on what getopt found in `word`. */
static bool accept_word(struct run_options *options, int found, const char *word,
                        struct error *error)
{
    if (found == OPERAND) {
        if (options->workload)
            return error_set(error, "one workload at a time: '%s' is a second", word);
        options->workload = word;
        return true;
    }
    if (found == ':')
        return error_set(error, "%s needs a value", word);
    if (found < FIRST_ROW)
        return error_set(error, "unknown option '%s'", word);

    const struct row *row = &rows[found - FIRST_ROW];
    const char *wanted = row->parse((char *)options + row->field, optarg);
    return !wanted || error_set(error, "--%s takes %s, not '%s'", row->name, wanted, optarg);
}

bool run_options_parse(struct run_options *options, int argc, char **argv, struct error *error)
{
    struct option table[ROW_COUNT + 1] = {0};
    for (int i = 0; i < ROW_COUNT; i++) {
        int takes = rows[i].argument ? required_argument : no_argument;
        table[i] = (struct option){rows[i].name, takes, NULL, FIRST_ROW + i};
    }

    /* "-" keeps operands in their place, so all that getopt leaves is what follows "--". */
    *options = (struct run_options){.seed = 1, .repeat = 1, .scale = 1};
    for (;;) {
        const char *word = argv[optind];
        int found = getopt_long(argc, argv, "-:", table, NULL);
        if (found == -1)
            break;
        if (!accept_word(options, found, word, error))
            return false;
    }
    options->server_options = argv + optind;

    for (char *const *option = options->server_options; *option; option++)
        if (strcasecmp(*option, "--daemonize") == 0)
            return error_set(error, "a server given --daemonize could not be stopped");
    if (!options->workload && !options->list && !options->show && !options->help)
        return error_set(error, "name a workload or a Lua file");
    return true;
}
