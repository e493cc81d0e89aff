#include "tui/run_narrator.h"

#include "doctor/escape.h"

static void tell(const struct narrator *narrator, const char *text)
{
    progress_print(narrator->progress, narrator->out, escape(text).text);
    if (narrator->stage)
        narrator->stage->said(narrator->stage->context, text);
}

static void on_serving(void *context, const struct address *address)
{
    struct narrator *narrator = context;

    if (narrator->stage)
        narrator->stage->serving(narrator->stage->context, address);
    narrator->progress = progress_start(address, narrator->out);
}

static void on_leaving(void *context)
{
    struct narrator *narrator = context;

    progress_stop(narrator->progress);
    narrator->progress = NULL;
}

static void on_identified(void *context, const char *server)
{
    const struct narrator *narrator = context;
    struct error line;

    results_set_name(narrator->server, server);
    error_set(&line, "\n== %s on %s", narrator->workload, server);
    tell(narrator, line.text);
}

static void on_said(void *context, const char *text)
{
    tell(context, text);
}

static void on_skipped(void *context, const char *reason)
{
    const struct narrator *narrator = context;
    struct error line;

    results_set_skipped(narrator->server, reason);
    error_set(&line, "skipped: %s", reason);
    tell(narrator, line.text);
}

static void on_recorded(void *context, const struct measurement *figure)
{
    const struct narrator *narrator = context;

    results_add_figure(narrator->server, figure);
}

static void on_checked(void *context, const struct expectation *expectation)
{
    const struct narrator *narrator = context;
    struct error line;

    results_add_expectation(narrator->server, expectation);
    if (expectation->met)
        error_set(&line, "ok: %s: %s %s", expectation->name, expectation->measured,
                  expectation->expected);
    else
        error_set(&line, "FAILED: %s",
                  results_describe_failure(narrator->workload, expectation).text);
    tell(narrator, line.text);
}

struct observer narrator_observer(struct narrator *narrator)
{
    return (struct observer){.context = narrator,
                             .serving = on_serving,
                             .leaving = on_leaving,
                             .identified = on_identified,
                             .said = on_said,
                             .skipped = on_skipped,
                             .recorded = on_recorded,
                             .checked = on_checked};
}
