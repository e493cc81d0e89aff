/* What is gathered only for the view that is open, and is not recorded. */
#pragma once

#include "doctor/collect/heapmap.h"
#include "doctor/kernel.h"
#include "doctor/snapshot.h"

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

struct tracer;

/* Renews what is wanted of a server that collect() has just seen. `*tracer` starts as NULL, and is
 * open only while the kernel is wanted. */
void closeup_renew(struct closeup *closeup, unsigned wants, struct link *link,
                   const struct snapshot *snapshot, struct tracer **tracer);
/* Empties it, and closes the tracer. */
void closeup_reset(struct closeup *closeup, struct tracer **tracer);
