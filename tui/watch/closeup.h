/* What is gathered only for the view that is open, and is not recorded. */
#pragma once

#include "doctor/collect/heapmap.h"
#include "doctor/snapshot.h"
#include "doctor/trace/tracer.h"

enum want {
    WANT_BINS = 1 << 0, /* at every interval, and not just now and then */
    WANT_KEYS = 1 << 1,
    WANT_HEAPMAP = 1 << 2,
    WANT_KERNEL = 1 << 3,
};

enum {
    KERNEL_PAST = 120,
    REASON_SIZE = 1024,
};

/* It holds no pointers, and starts as zeros. */
struct closeup {
    /* Why the heap map or the trace is not to be had, escaped. Empty while it is on its way. */
    char reason[REASON_SIZE];

    struct heapmap heapmap;

    bool tracing;
    struct kernel_figures totals;
    /* Each counter's rate in each of the last intervals, the latest first. */
    float rates[KERNEL_PAST][KERNEL_COUNTERS];
    size_t rate_count;
};

void closeup_clear(struct closeup *closeup);

/* A closeup, and what it takes to renew it. Starts as zeros. */
struct lens {
    struct closeup closeup;
    struct tracer *tracer; /* only while the kernel is wanted */
    struct kernel_figures
        marks[2]; /* earlier totals; the doctor is told what came since the older */
};

/* Brings the heap map up to date, or starts the trace, of a server that collect() has just seen.
 * What has been refused is not tried again until a reset. */
void lens_aim(struct lens *lens, unsigned wants, struct link *link,
              const struct snapshot *snapshot);
/* Reads the open tracer, and notes the last half minute or so in the snapshot. Never blocks. */
void lens_read_trace(struct lens *lens, struct snapshot *snapshot);
/* Clears the closeup, and closes the tracer. */
void lens_reset(struct lens *lens);
