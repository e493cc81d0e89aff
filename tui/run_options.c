#include "tui/run_options.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_TOLERANCE 10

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

static const char *parse_tolerance(void *field, char *text)
{
    char *end;
    double percent = *(double *)field = strtod(text, &end);
    bool whole = end > text && (*end == '\0' || strcmp(end, "%") == 0);
    return whole && percent >= 0 && percent <= 1000 ? NULL : "a percentage from 0 to 1000";
}

#define FIELD(name) offsetof(struct run_options, name)

static const struct option_row rows[] = {
    {"all", NULL, parse_flag, FIELD(all), "Run every built-in workload"},
    {"server", "PATH", parse_another, FIELD(servers),
     "A server to start; repeat to compare (snug-server)"},
    {"scale", "X", parse_scale, FIELD(scale), "Multiply the number of keys (1)"},
    {"seed", "N", parse_seed, FIELD(seed), "Choose other values and other victims (1)"},
    {"set", "NAME=VALUE", parse_setting, FIELD(settings), "Set one of the workload's options"},
    {"repeat", "N", parse_repeat, FIELD(repeat), "Run N times; report medians and spread (1)"},
    {"pin", NULL, parse_flag, FIELD(pin), "Keep the server and the runner on separate cores"},
    {"allow-keys", NULL, parse_flag, FIELD(allow_keys),
     "Use a running server even if it holds keys"},
    {"watch", NULL, parse_flag, FIELD(watch), "Open the screen of 'snug top' on the server"},
    {"json", NULL, parse_flag, FIELD(json), "Report as JSON; progress goes to standard error"},
    {"junit", "FILE", parse_word, FIELD(junit), "Also write the expectations as JUnit XML"},
    {"markdown", "FILE", parse_word, FIELD(markdown), "Also add the table to a page, or renew it"},
    {"baseline", "FILE", parse_word, FIELD(baseline),
     "Fail if a score is worse than in this --json"},
    {"tolerance", "PERCENT", parse_tolerance, FIELD(tolerance), "By more than this (10)"},
    {"list", NULL, parse_flag, FIELD(list), "List the built-in workloads"},
    {"show", "NAME", parse_word, FIELD(show), "Print a workload's script, with its options"},
    {"help", NULL, parse_flag, FIELD(help), "Print this"},
    {0},
};

static const struct syntax syntax = {
    .usage = "Usage: snug run NAME|FILE.lua|--all [OPTION]... [-- SERVER-OPTION...]\n\n"
             "Runs a workload on a private server, which it starts and removes. With -h, -p,\n"
             "-s or -u, uses a running server instead, and leaves it as it was.\n",
    .groups = {{"Options", rows, 0}, CONNECTION_GROUP(struct run_options, connection)},
    .epilogue = "Exit status: 0 passed, 1 an expectation failed, 2 could not run.\n",
};

void run_options_print_help(FILE *out)
{
    options_print_help(&syntax, out);
}

/* A flag that would do nothing is a mistake, and may be a costly one. */
static bool agree(const struct run_options *options, struct error *error)
{
    const struct connection_options *connection = &options->connection;
    bool running = connection_is_named(connection);

    if (options->all && options->workload)
        return error_set(error, "--all takes no workload's name");
    if (options->all && options->settings.count > 0)
        return error_set(error, "--set is for one workload, not --all");
    if (running && (options->servers.count > 0 || options->server_options[0] || options->pin))
        return error_set(error, "--server, --pin and server options are not for a running server");
    if (!running && (options->allow_keys || connection->password || connection->user ||
                     connection->tls.enabled))
        return error_set(error, "name the running server, with -h, -p, -s or -u");
    if (!options->baseline && !isnan(options->tolerance))
        return error_set(error, "--tolerance needs --baseline");
    return true;
}

bool run_options_parse(struct run_options *options, int argc, char **argv, struct error *error)
{
    struct operands operands;

    *options = (struct run_options){.seed = 1, .repeat = 1, .scale = 1, .tolerance = NAN};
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
    if (!options->workload && !options->all && !options->list && !options->show && !options->help)
        return error_set(error, "name a workload or a Lua file");
    if (!agree(options, error))
        return false;
    if (isnan(options->tolerance))
        options->tolerance = DEFAULT_TOLERANCE;
    return true;
}
