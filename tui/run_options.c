#include "tui/run_options.h"

#include <stdlib.h>
#include <string.h>

static const char *parse_setting(void *field, char *text)
{
    return strchr(text, '=') ? parse_another(field, text) : "NAME=VALUE";
}

static const char *parse_seed(void *field, char *text)
{
    return option_integer(field, text, 0, UINT32_MAX) ? NULL
                                                      : "a whole number from 0 to 4294967295";
}

static const char *parse_repeat(void *field, char *text)
{
    return option_integer(field, text, 1, 1000) ? NULL : "a whole number from 1 to 1000";
}

const char *parse_scale(void *field, char *text)
{
    char *end;
    double scale = *(double *)field = strtod(text, &end);
    return *end == '\0' && scale > 0 && scale <= 1000 ? NULL : "a number above 0, up to 1000";
}

#define FIELD(name) offsetof(struct run_options, name)

static const struct option_row rows[] = {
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
    {0},
};

static const struct syntax syntax = {
    .usage = "Usage: snug run NAME|FILE.lua [OPTION]... [-- SERVER-OPTION...]\n\n"
             "Runs a workload on a private server, which it starts and removes.\n",
    .groups = {{"Options", rows, 0}},
    .epilogue = "Exit status: 0 passed, 1 an expectation failed, 2 could not run.\n",
};

void run_options_print_help(FILE *out)
{
    options_print_help(&syntax, out);
}

bool run_options_parse(struct run_options *options, int argc, char **argv, struct error *error)
{
    struct operands operands;

    *options = (struct run_options){.seed = 1, .repeat = 1, .scale = 1};
    if (!options_parse(&syntax, options, argc, argv, &operands, error))
        return false;
    if (operands.words.count > 1)
        return error_set(error, "one workload at a time: '%s' is a second",
                         operands.words.words[1]);
    options->workload = operands.words.words[0];
    options->server_options = operands.rest;

    for (char *const *option = options->server_options; *option; option++)
        if (strcasecmp(*option, "--daemonize") == 0)
            return error_set(error, "a server given --daemonize could not be stopped");
    if (!options->workload && !options->list && !options->show && !options->help)
        return error_set(error, "name a workload or a Lua file");
    return true;
}
