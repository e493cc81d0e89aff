/* `snug run`: runs each workload on each server in turn, and reports. */
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "doctor/clock.h"
#include "doctor/escape.h"
#include "doctor/workload/catalog.h"
#include "doctor/workload/instance.h"
#include "tui/results_baseline.h"
#include "tui/run_files.h"
#include "tui/run_narrator.h"
#include "tui/run_options.h"
#include "tui/screen/terminal.h"
#include "tui/stage.h"
#include "tui/subcommand.h"

#define WATCH_INTERVAL 0.5

struct session {
    struct run_options options;
    char *source; /* NULL with --all */
    struct address address;
    struct address_name running; /* stands for the program, if the server is not ours */
    json_t *baseline;
    FILE *junit;
    const struct observer *stage;

    json_t *list; /* of results */
    size_t outcomes[OUTCOMES];
    bool unreported; /* a report could not be written */
};

static enum status complain(const struct error *error)
{
    fprintf(stderr, "snug run: %s\n", escape(error->text).text);
    return STATUS_COULD_NOT_RUN;
}

static struct narrator narrator_for(const struct session *session, const json_t *results,
                                    size_t server)
{
    return (struct narrator){.workload = results_text(results, "workload"),
                             .server = results_server(results, server),
                             .out = session->options.json ? stderr : stdout,
                             .stage = session->stage};
}

static void run_once(const struct workload *workload, const char *program, struct narrator narrator)
{
    const struct observer observer = narrator_observer(&narrator);
    int64_t started = clock_now();
    struct error error;

    if (!workload_run(workload, program, &observer, &error)) {
        results_set_error(narrator.server, &error);
        complain(&error);
    }
    results_add_seconds(narrator.server, clock_seconds(clock_now() - started));
}

/* The servers take turns, so that a slow minute on the machine falls on them all. */
static void run_rounds(const struct session *session, const struct workload *workload,
                       json_t *results)
{
    const struct run_options *options = &session->options;

    for (uint64_t round = 0;
         round < options->repeat && results_conclude(results) != OUTCOME_COULD_NOT_RUN; round++)
        for (size_t i = 0; i < options->servers.count; i++)
            if (!results_text(results_server(results, i), "skipped"))
                run_once(workload, options->servers.words[i], narrator_for(session, results, i));
}

static void run_against_baseline(const struct session *session, const struct workload *workload,
                                 json_t *results)
{
    struct error error;
    const json_t *earlier = baseline_find(session->baseline, results, &error);
    bool usable = earlier && (session->options.all || baseline_has_scores(earlier) ||
                              error_set(&error, "the baseline has no score to compare: a figure "
                                                "needs 'lower' or 'higher' in its record()"));

    if (usable)
        run_rounds(session, workload, results);
    else
        complain(&error);
    for (size_t i = 0; results_server(results, i); i++) {
        struct narrator narrator = narrator_for(session, results, i);
        const struct observer observer = narrator_observer(&narrator);

        if (!usable)
            results_set_error(narrator.server, &error);
        else if (!results_text(narrator.server, "error"))
            baseline_judge(results_server(earlier, i), narrator.server, session->options.tolerance,
                           &observer);
    }
}

static void run_workload(struct session *session, const char *name, const char *source)
{
    const struct run_options *options = &session->options;
    const struct workload workload = {
        .name = name,
        .source = source,
        .seed = options->seed,
        .scale = options->scale,
        .settings = options->settings.words,
        .server_options = options->server_options,
        .pinned = options->pin,
        .running = connection_is_named(&options->connection) ? &session->address : NULL,
        .allow_keys = options->allow_keys,
    };
    json_t *results = results_new(&workload, options->servers.words);
    struct error error;

    json_array_append_new(session->list, results);
    (session->baseline ? run_against_baseline : run_rounds)(session, &workload, results);

    enum outcome outcome = results_conclude(results);
    session->outcomes[outcome]++;
    if (!options->json)
        results_print(results, stdout);
    if (options->markdown && outcome != OUTCOME_COULD_NOT_RUN && outcome != OUTCOME_SKIPPED &&
        !results_update_page(results, options->markdown, &error)) {
        complain(&error);
        session->unreported = true;
    }
}

/* A skip is no trouble only beside workloads that did run. */
static enum outcome overall_outcome(const size_t outcomes[OUTCOMES])
{
    if (outcomes[OUTCOME_COULD_NOT_RUN])
        return OUTCOME_COULD_NOT_RUN;
    if (outcomes[OUTCOME_FAILED])
        return OUTCOME_FAILED;
    return outcomes[OUTCOME_PASSED] ? OUTCOME_PASSED : OUTCOME_SKIPPED;
}

static void print_json(const struct session *session)
{
    json_t *report =
        session->options.all
            ? json_pack("{ss sO}", "status", outcome_name(overall_outcome(session->outcomes)),
                        "workloads", session->list)
            : json_incref(json_array_get(session->list, 0));

    json_dumpf(report, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    putchar('\n');
    json_decref(report);
}

static void print_summary(const struct session *session)
{
    putchar('\n');
    for (size_t i = 0; i < json_array_size(session->list); i++) {
        const json_t *results = json_array_get(session->list, i);
        printf("%-20s %s\n", results_text(results, "workload"), results_text(results, "status"));
    }
    for (enum outcome i = 0; i < OUTCOMES; i++)
        printf("%s%zu %s", i == 0 ? "\n" : ", ", session->outcomes[i], outcome_name(i));
    putchar('\n');
}

static enum status report(const struct session *session)
{
    if (session->options.json)
        print_json(session);
    else if (session->options.all)
        print_summary(session);
    if (session->junit) {
        struct error error;

        results_print_junit(session->list, session->junit);
        if (fflush(session->junit) != 0 || ferror(session->junit)) {
            error_set(&error, "cannot write %s: %m", session->options.junit);
            return complain(&error);
        }
    }

    enum outcome outcome = overall_outcome(session->outcomes);
    if (session->unreported || outcome == OUTCOME_COULD_NOT_RUN || outcome == OUTCOME_SKIPPED)
        return STATUS_COULD_NOT_RUN;
    return outcome == OUTCOME_FAILED ? STATUS_FAILED : STATUS_PASSED;
}

static int perform(void *context, const struct observer *stage)
{
    struct session *session = context;

    session->stage = stage;
    if (session->source)
        run_workload(session, session->options.workload, session->source);
    else
        for (const struct catalog_entry *entry = catalog; entry->name; entry++)
            run_workload(session, entry->name, entry->source);
    return (int)report(session);
}

static enum status watch(struct session *session)
{
    const struct console_options looks = {
        .title = "snug run", .name = session->running.text[0] ? NULL : "a private server"};
    struct error error;
    int status = stage_present(perform, session, looks, WATCH_INTERVAL, &error);

    terminal_pass_signal_on();
    return status < 0 ? complain(&error) : (enum status)status;
}

/* Whatever can be wrong with a file or a flag comes out before the first workload starts. */
static bool prepare(struct session *session, struct error *error)
{
    struct run_options *options = &session->options;

    if (options->watch && !terminal_is_usable())
        return error_set(error, "--watch needs a terminal");
    if (connection_is_named(&options->connection)) {
        if (!connection_addresses(&options->connection, &session->address, 1, error))
            return false;
        session->running = address_name(&session->address);
        options->servers = (struct word_list){.words = {session->running.text}, .count = 1};
    } else if (options->servers.count == 0) {
        options->servers = (struct word_list){.words = {instance_snug_server()}, .count = 1};
    }
    if (options->workload && !(session->source = run_load_script(options->workload, error)))
        return false;
    if (options->baseline && !(session->baseline = baseline_load(options->baseline, error)))
        return false;
    if (options->junit && !(session->junit = fopen(options->junit, "we")))
        return error_set(error, "cannot write %s: %m", options->junit);
    return true;
}

static enum status run(const struct run_options *options)
{
    struct session session = {.options = *options, .list = json_array()};
    struct error error;
    enum status status;

    setlocale(LC_CTYPE, "");
    if (!prepare(&session, &error))
        status = complain(&error);
    else
        status = options->watch ? watch(&session) : (enum status)perform(&session, NULL);
    if (session.junit)
        fclose(session.junit);
    json_decref(session.list);
    json_decref(session.baseline);
    free(session.source);
    return status;
}

static enum status list_catalog(void)
{
    for (const struct catalog_entry *entry = catalog; entry->name; entry++) {
        int length;
        const char *summary = catalog_summary(entry, &length);
        printf("%-20s %.*s\n", entry->name, length, summary);
    }
    return STATUS_PASSED;
}

static enum status show_script(const char *name)
{
    struct error error;
    char *source = run_load_script(name, &error);

    if (!source)
        return complain(&error);
    fputs(source, stdout);
    free(source);
    return STATUS_PASSED;
}

enum status run_main(int argc, char **argv)
{
    struct run_options options;
    struct error error;
    if (!run_options_parse(&options, argc, argv, &error)) {
        error_append(&error, "; see 'snug run --help'");
        return complain(&error);
    }
    if (options.help) {
        run_options_print_help(stdout);
        return STATUS_PASSED;
    }
    if (options.list)
        return list_catalog();
    return options.show ? show_script(options.show) : run(&options);
}
