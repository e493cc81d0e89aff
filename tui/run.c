/* `snug run`: runs a workload on each server in turn, tells how it goes, and reports. */
#include <stdlib.h>
#include <string.h>

#include "doctor/escape.h"
#include "doctor/workload/catalog.h"
#include "doctor/workload/instance.h"
#include "tui/results.h"
#include "tui/run_options.h"
#include "tui/subcommand.h"

/* The observer of one run. */
struct narrator {
    const char *workload;
    json_t *server; /* in the results */
    FILE *out;
};

static void on_identified(void *context, const char *server)
{
    const struct narrator *narrator = context;
    results_set_name(narrator->server, server);
    fprintf(narrator->out, "\n== %s on %s\n", escape(narrator->workload).text, escape(server).text);
}

static void on_said(void *context, const char *text)
{
    const struct narrator *narrator = context;
    fprintf(narrator->out, "%s\n", escape(text).text);
}

static void on_recorded(void *context, const struct measurement *figure)
{
    const struct narrator *narrator = context;
    results_add_figure(narrator->server, figure);
}

static void on_checked(void *context, const struct expectation *expectation)
{
    const struct narrator *narrator = context;
    results_add_expectation(narrator->server, expectation);

    struct escaped name = escape(expectation->name);
    struct escaped expected = escape(expectation->expected);
    struct escaped measured = escape(expectation->measured);
    if (expectation->met)
        fprintf(narrator->out, "ok: %s: %s %s\n", name.text, measured.text, expected.text);
    else
        fprintf(narrator->out, "FAILED: %s:%d: %s: expected %s, measured %s\n",
                escape(narrator->workload).text, expectation->line, name.text, expected.text,
                measured.text);
}

static enum status complain(const struct error *error)
{
    fprintf(stderr, "snug run: %s\n", escape(error->text).text);
    return STATUS_COULD_NOT_RUN;
}

static void run_once(const struct workload *workload, const char *program, json_t *server,
                     FILE *progress)
{
    struct narrator narrator = {workload->name, server, progress};
    const struct observer observer = {.context = &narrator,
                                      .identified = on_identified,
                                      .said = on_said,
                                      .recorded = on_recorded,
                                      .checked = on_checked};
    struct error error;
    if (!workload_run(workload, program, &observer, &error)) {
        results_set_error(server, &error);
        complain(&error);
    }
}

static enum status compare(const struct workload *workload, const struct run_options *options)
{
    json_t *results = results_new(workload, options->servers.words);

    /* The servers take turns, so that a slow minute on the machine falls on them all. */
    enum status status = STATUS_PASSED;
    for (uint64_t round = 0; round < options->repeat && status != STATUS_COULD_NOT_RUN; round++) {
        for (size_t i = 0; i < options->servers.count; i++)
            run_once(workload, options->servers.words[i], results_server(results, i),
                     options->json ? stderr : stdout);
        status = results_conclude(results);
    }

    if (options->json) {
        json_dumpf(results, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
        putchar('\n');
    } else {
        results_print(results, stdout);
    }
    json_decref(results);
    return status;
}

static char *read_script(const char *path, struct error *error)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        error_set(error, "cannot open %s: %m", path);
        return NULL;
    }
    char *text = NULL;
    size_t capacity = 0;
    ssize_t length = getdelim(&text, &capacity, '\0', file);
    bool whole = length > 0 && feof(file);
    if (ferror(file))
        error_set(error, "cannot read %s: %m", path);
    else if (!whole)
        error_set(error, "%s is empty, or is not text", path);
    fclose(file);

    if (whole)
        return text;
    free(text);
    return NULL;
}

/* A built-in workload, or a file if the name looks like one. The caller frees the text. */
static char *load_script(const char *name, struct error *error)
{
    if (strpbrk(name, "./"))
        return read_script(name, error);

    const struct catalog_entry *entry = catalog_find(name);
    char *text = entry ? strdup(entry->source) : NULL;
    if (!entry)
        error_set(error, "no workload is named '%s'; see 'snug run --list'", name);
    else if (!text)
        error_set(error, "out of memory");
    return text;
}

/* The snug-server beside this program. */
static enum status run(const char *source, struct run_options options)
{
    if (options.servers.count == 0)
        options.servers = (struct word_list){.words = {instance_snug_server()}, .count = 1};

    const struct workload workload = {
        .name = options.workload,
        .source = source,
        .seed = options.seed,
        .scale = options.scale,
        .settings = options.settings.words,
        .server_options = options.server_options,
    };
    return compare(&workload, &options);
}

static void list_catalog(void)
{
    for (const struct catalog_entry *entry = catalog; entry->name; entry++) {
        int length;
        const char *summary = catalog_summary(entry, &length);
        printf("%-20s %.*s\n", entry->name, length, summary);
    }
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
    if (options.list) {
        list_catalog();
        return STATUS_PASSED;
    }

    char *source = load_script(options.show ? options.show : options.workload, &error);
    if (!source)
        return complain(&error);
    enum status status = STATUS_PASSED;
    if (options.show)
        fputs(source, stdout);
    else
        status = run(source, options);
    free(source);
    return status;
}
