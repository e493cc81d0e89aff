/* `snug demo`: a private server that fragments and heals, on the screen or as a story in lines. */
#include <locale.h>
#include <stdlib.h>

#include "doctor/collect/collect.h"
#include "doctor/collect/sample.h"
#include "doctor/escape.h"
#include "doctor/workload/catalog.h"
#include "doctor/workload/instance.h"
#include "tui/doctor_output.h"
#include "tui/run_options.h"
#include "tui/screen/terminal.h"
#include "tui/stage.h"
#include "tui/subcommand.h"

#define DEMO_INTERVAL 0.5

struct demo_options {
    char *server;
    double scale;
    bool help;
};

static const struct option_row rows[] = {
    {"server", "PATH", parse_word, offsetof(struct demo_options, server),
     "Another server's program, such as valkey-server"},
    {"scale", "X", parse_scale, offsetof(struct demo_options, scale),
     "Multiply the keys by X; they take about 330 MB (1)"},
    {"help", NULL, parse_flag, offsetof(struct demo_options, help), "Print this"},
    {0},
};

static const struct syntax syntax = {
    .usage =
        "Usage: snug demo [OPTION]...\n\n"
        "Opens 'snug top' on a private server that fragments, heals and repeats, and removes\n"
        "the server afterwards. Without a terminal, prints one round and the doctor's report.\n",
    .groups = {{"Options", rows, 0}},
};

/* Follows the script, and examines the server whenever that speaks. */
struct witness {
    struct link *link;
    struct snapshot now, worst;
    struct diagnosis diagnosis;
    double most_reclaimable;
    bool failed;
    struct error error;
};

static void on_serving(void *context, const struct address *address)
{
    struct witness *witness = context;

    link_close(witness->link);
    witness->link = link_open_private(address->path, &witness->error);
    witness->failed |= !witness->link;
}

static void on_said(void *context, const char *text)
{
    struct witness *witness = context;

    puts(escape(text).text);
    witness->failed = witness->failed || !collect(witness->link, COLLECT_ALL | COLLECT_PAGES,
                                                  &witness->now, &witness->error);
    if (witness->failed)
        return;
    diagnose(&witness->diagnosis, &witness->now, NULL);
    if (witness->diagnosis.reclaimable > witness->most_reclaimable) {
        witness->most_reclaimable = witness->diagnosis.reclaimable;
        witness->worst = witness->now;
        snapshot_set_word(&witness->worst, W_ADDRESS, "a private server");
        witness->failed = !sample_keys(witness->link, &(struct sample_options){.samples = 5000},
                                       &witness->worst, &witness->error);
    }
}

static void on_checked(void *context, const struct expectation *expectation)
{
    struct witness *witness = context;

    if (!expectation->met)
        witness->failed =
            !error_set(&witness->error, "%s: expected %s, measured %s", expectation->name,
                       expectation->expected, expectation->measured);
}

static void print_reports(struct witness *witness)
{
    struct diagnosis *diagnosis = &witness->diagnosis;
    struct report_style style = doctor_style(stdout);

    puts("\nThe doctor's report from before the pass:\n");
    diagnose(diagnosis, &witness->worst, NULL);
    report_print(stdout, diagnosis, &witness->worst, NULL, style);
    puts("\nAnd its verdict after:\n");
    diagnose(diagnosis, &witness->now, NULL);
    report_print_verdict(stdout, diagnosis->worst, diagnosis->verdict, style);
}

static bool tell(const struct workload *workload, const char *program, struct error *error)
{
    struct witness *witness = calloc(1, sizeof *witness);
    const struct observer observer = {
        .context = witness, .serving = on_serving, .said = on_said, .checked = on_checked};

    if (!witness)
        return error_set(error, "out of memory");
    snapshot_init(&witness->now);
    snapshot_init(&witness->worst);

    bool told = workload_run(workload, program, &observer, error) &&
                (!witness->failed || error_set(error, "%s", witness->error.text));
    if (told)
        print_reports(witness);
    link_close(witness->link);
    free(witness);
    return told;
}

static bool demonstrate(const struct demo_options *options, struct error *error)
{
    const struct console_options looks = {.title = "snug demo", .name = "a private server"};
    bool watched = terminal_is_usable();
    const char *program = options->server ? options->server : instance_snug_server();
    const struct workload workload = {
        .name = "demo",
        .source = catalog_find("demo")->source,
        .seed = 1,
        .scale = options->scale,
        .settings = (char *[]){watched ? "watched=yes" : NULL, NULL},
        .server_options = (char *[]){NULL},
    };

    return watched ? stage_run(&workload, program, looks, DEMO_INTERVAL, error)
                   : tell(&workload, program, error);
}

enum status demo_main(int argc, char **argv)
{
    struct demo_options options = {.scale = 1};
    struct error error;

    if (!options_parse(&syntax, &options, argc, argv, NULL, &error)) {
        fprintf(stderr, "snug demo: %s; see 'snug demo --help'\n", escape(error.text).text);
        return STATUS_COULD_NOT_RUN;
    }
    if (options.help) {
        options_print_help(&syntax, stdout);
        return STATUS_PASSED;
    }

    setlocale(LC_CTYPE, "");

    bool shown = demonstrate(&options, &error);
    terminal_pass_signal_on();
    if (!shown)
        fprintf(stderr, "snug demo: %s\n", escape(error.text).text);
    return shown ? STATUS_PASSED : STATUS_COULD_NOT_RUN;
}
