#include "tui/watch/closeup.h"

#include <string.h>

#include "doctor/clock.h"
#include "doctor/escape.h"
#include "doctor/trace/tracer.h"

enum {
    WANTED_CELLS = 4096
};

void closeup_reset(struct closeup *closeup, struct tracer **tracer)
{
    tracer_close(*tracer);
    *tracer = NULL;
    closeup->reason[0] = '\0';
    closeup->heapmap.ready = closeup->tracing = false;
    closeup->rate_count = 0;
}

static bool start_trace(struct closeup *closeup, const struct snapshot *snapshot,
                        struct tracer **tracer, struct error *error)
{
    double pid = snapshot->figures[F_LOCAL_PID];

    if (!known(pid))
        return error_set(error, "only a process on this machine can be traced, and %s",
                         snapshot->gaps[SOURCE_PROCESS]);
    *tracer = tracer_open((pid_t)pid, (struct tracer_options){0}, error);
    closeup->tracing = *tracer;
    if (*tracer)
        tracer_read(*tracer, &closeup->totals);
    return *tracer;
}

static void read_trace(struct closeup *closeup, struct tracer *tracer)
{
    struct kernel_figures earlier = closeup->totals, interval;

    tracer_read(tracer, &closeup->totals);
    interval = closeup->totals;
    kernel_subtract(&interval, &earlier);
    memmove(closeup->rates + 1, closeup->rates, sizeof closeup->rates - sizeof *closeup->rates);
    for (size_t i = 0; i < KERNEL_COUNTERS; i++)
        closeup->rates[0][i] =
            (float)((double)interval.counts.counters[i] / clock_seconds(interval.span_ns));
    closeup->rate_count += closeup->rate_count < KERNEL_PAST;
}

/* What has been refused is not tried again until a reset. */
void closeup_renew(struct closeup *closeup, unsigned wants, struct link *link,
                   const struct snapshot *snapshot, struct tracer **tracer)
{
    struct error error;
    bool had = true;

    if (closeup->reason[0])
        return;
    if (wants & WANT_HEAPMAP && snapshot_flavour(snapshot) == FLAVOUR_SNUG)
        had = heapmap_collect(link, WANTED_CELLS, &closeup->heapmap, &error);
    else if (wants & WANT_KERNEL && *tracer)
        read_trace(closeup, *tracer);
    else if (wants & WANT_KERNEL)
        had = start_trace(closeup, snapshot, tracer, &error);
    if (!had && !link_broken(link))
        escape_line(closeup->reason, sizeof closeup->reason, error.text);
}
