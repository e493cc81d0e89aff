/* The defrag engine: decides when a heap needs a pass, and runs it in slices within a CPU budget.
 * It also has the heap's free pages purged, with or without a pass.
 *
 * The owner calls defrag_run() whenever `due` has come and it holds no pointer to a movable object
 * outside its slots. Any other call may bring `due` forward. */
#pragma once

#include "defrag/pacer.h"
#include "defrag/pass.h"

enum {
    DEFRAG_EFFORT_LIMIT = 75
};

/* Waste is reclaimable bytes, and its percentage is of the bytes in use. */
struct defrag_options {
    bool enabled;
    bool move_all; /* for tests: pass follows pass, and each moves every object */
    int64_t ignore_bytes;
    int64_t threshold_lower; /* percent waste at which a pass starts, with `effort_min` */
    int64_t threshold_upper; /* percent waste at which it gets `effort_max` */
    int64_t effort_min;      /* percent of one CPU */
    int64_t effort_max;
    int64_t slice_us;
};

struct defrag_stats {
    uint64_t passes; /* that have ended */
    uint64_t slices;
    uint64_t overruns; /* slices that took more than 1.2 times their limit */
    int64_t longest_slice_ns;
    int64_t cpu_ns;     /* of all threads, spent on passes */
    int64_t running_ns; /* from start to end, of the passes that have ended */
    uint64_t reclaimed_bytes;
    enum pass_stop last_stop;
};

struct defrag {
    int64_t due; /* on CLOCK_MONOTONIC */
    struct defrag_stats stats;
    struct defrag_options options;
    struct pass pass;
    struct pacer pacer;
    struct heap *heap;
    clock_reader *clock;

    bool paused;
    bool again;  /* another pass was asked for while this one was ending, or during a pause */
    bool urgent; /* the pass gets `effort_max` whatever the waste */
    int64_t pass_began;
    int64_t last_busy;       /* when the thread last had other work */
    int64_t cpu_billed;      /* this thread's CPU clock when it was last charged */
    int64_t tidy_cpu_billed; /* the same for the heap's worker */
    int64_t tidy_began;

    /* The waste is measured, and pages are purged, only if something was freed since last time. */
    int64_t check_due;
    uint64_t checked_frees;
    int64_t purge_due;
    uint64_t purged_frees;
    int64_t backoff; /* the rest after a fruitless pass */
    int64_t rested;  /* when it ends */
};

void defrag_init(struct defrag *engine, struct heap *heap, struct defrag_walk walk,
                 clock_reader *clock);

/* Takes effect at once. Switching the engine off stops a pass. */
void defrag_configure(struct defrag *engine, const struct defrag_options *options);

/* Does one slice at most. `alone` says that the thread has done nothing since the last call but
 * sleep, so that the cost of waking it counts against the budget too. */
void defrag_run(struct defrag *engine, bool alone);

/* Starts a pass at `effort_max` whatever the thresholds, or hurries the one under way. False if
 * this jemalloc cannot be defragmented. */
bool defrag_start(struct defrag *engine);
void defrag_stop(struct defrag *engine, enum pass_stop why);

/* While it is paused nothing moves, as an owner needs that shares its pages with a forked child. A
 * pass under way gives back its holes and ends, and is made up for afterwards. Purging goes on. */
void defrag_pause(struct defrag *engine, bool paused);

/* For an owner that is short of memory: has free pages purged at once, and starts a pass as
 * defrag_start() does, unless the engine is off or resting after a fruitless one. */
void defrag_press(struct defrag *engine, bool pass_wanted);

/* Returns the heap's free pages to the kernel, and waits for it. */
void defrag_purge(struct defrag *engine);

/* Takes other work of this thread's, which began at `began`, out of the budget of a pass under way.
 * Returns the CPU percentage that such work should keep to: half the pass's, or else `effort_max`.
 */
unsigned defrag_lend_budget(struct defrag *engine, int64_t began, int64_t cpu);

void defrag_reset_stats(struct defrag *engine);

/* The CPU percentage of the pass under way, and for how long it has run. 0 without one. */
unsigned defrag_effort(const struct defrag *engine);
int64_t defrag_pass_age(const struct defrag *engine);
