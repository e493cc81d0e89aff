#include "tui/watch/closeup.h"

#include <string.h>

#include "doctor/clock.h"
#include "doctor/escape.h"

/* The doctor's span of the trace is between one and two of these long. */
#define MARK_NS (20 * NS_PER_SECOND)

enum {
    WANTED_CELLS = 4096
};

void closeup_clear(struct closeup *closeup)
{
    closeup->reason[0] = '\0';
    closeup->heapmap.ready = closeup->tracing = false;
    closeup->rate_count = 0;
}

void lens_reset(struct lens *lens)
{
    tracer_close(lens->tracer);
    lens->tracer = NULL;
    closeup_clear(&lens->closeup);
}

static bool start_trace(struct lens *lens, const struct snapshot *snapshot, struct error *error)
{
    double pid = snapshot->figures[F_LOCAL_PID];

    if (!known(pid))
        return error_set(error, "only a process on this machine can be traced, and %s",
                         snapshot->gaps[SOURCE_PROCESS]);
    lens->tracer = tracer_open((pid_t)pid, (struct tracer_options){0}, error);
    if (!lens->tracer)
        return false;
    tracer_read(lens->tracer, &lens->closeup.totals);
    lens->marks[0] = lens->marks[1] = lens->closeup.totals;
    lens->closeup.tracing = true;
    return true;
}

void lens_aim(struct lens *lens, unsigned wants, struct link *link, const struct snapshot *snapshot)
{
    struct closeup *closeup = &lens->closeup;
    struct error error;
    bool had = true;

    if (closeup->reason[0])
        return;
    if (wants & WANT_HEAPMAP && snapshot_flavour(snapshot) == FLAVOUR_SNUG)
        had = heapmap_collect(link, WANTED_CELLS, &closeup->heapmap, &error);
    else if (wants & WANT_KERNEL && !lens->tracer)
        had = start_trace(lens, snapshot, &error);
    if (!had && !link_broken(link))
        escape_line(closeup->reason, sizeof closeup->reason, error.text);
}

static void add_rates(struct closeup *closeup, const struct kernel_figures *interval)
{
    memmove(closeup->rates + 1, closeup->rates, sizeof closeup->rates - sizeof *closeup->rates);
    for (enum kernel_counter i = 0; i < KERNEL_COUNTERS; i++)
        closeup->rates[0][i] =
            (float)(kernel_count(interval, i) / clock_seconds(interval->span_ns));
    closeup->rate_count += closeup->rate_count < KERNEL_PAST;
}

void lens_read_trace(struct lens *lens, struct snapshot *snapshot)
{
    struct kernel_figures *totals = &lens->closeup.totals;
    struct kernel_figures earlier = *totals, span;

    tracer_read(lens->tracer, totals);
    span = *totals;
    kernel_subtract(&span, &earlier);
    add_rates(&lens->closeup, &span);

    if (totals->span_ns - lens->marks[1].span_ns >= MARK_NS) {
        lens->marks[0] = lens->marks[1];
        lens->marks[1] = *totals;
    }
    span = *totals;
    kernel_subtract(&span, &lens->marks[0]);
    kernel_note(&span, snapshot);
}
