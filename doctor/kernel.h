/*
 * What the kernel did for one process over a span of time: plain data, which doctor/trace/ fills.
 *
 * Each figure has a row that names it, so text, JSON and the live view all list the same things.
 * Each also has a source, and where that is absent the figure is unknown, not zero.
 *
 * The BPF programs include this header too, and count straight into a `struct kernel_counts`.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "doctor/units.h"

enum kernel_source {
    TRACED_TASKS, /* present whenever anything is */
    TRACED_FAULTS,
    TRACED_FAULT_KINDS,
    TRACED_SYSCALLS,
    TRACED_DIRECT_RECLAIM,
    TRACED_CGROUP_RECLAIM,
    TRACED_COMPACTION,
    TRACED_OOM,
    TRACED_DEFRAG, /* from here on, probes in the process's own code */
    TRACED_EXPIRY,
    TRACED_EVICTION,
    TRACED_ALLOCS,
    KERNEL_SOURCES
};

/* A system call has three counters in a row. One that failed adds no bytes. */
#define KERNEL_CALL(name) KERNEL_##name##_CALLS, KERNEL_##name##_BYTES, KERNEL_##name##_NS

enum kernel_counter {
    KERNEL_FAULTS,             /* the sum of the next four */
    KERNEL_FIRST_TOUCH_FAULTS, /* RSS grew */
    KERNEL_COW_FAULTS,         /* a shared page was copied */
    KERNEL_MAJOR_FAULTS,       /* a page was read from a file or from swap */
    KERNEL_OTHER_FAULTS,       /* no new page: mostly first writes after a child has gone */
    KERNEL_FORKS,
    KERNEL_COW_BYTES,       /* copied while a forked child lived, by either process */
    KERNEL_CHILD_COW_BYTES, /* the part of that which the child's own writes caused */
    KERNEL_CALL(MADVISE),   /* the sum of the next five */
    KERNEL_CALL(DONTNEED),
    KERNEL_CALL(FREE),
    KERNEL_CALL(HUGEPAGE),
    KERNEL_CALL(NOHUGEPAGE),
    KERNEL_CALL(OTHER_ADVICE),
    KERNEL_CALL(MUNMAP),
    KERNEL_CALL(MMAP),
    KERNEL_OOM_KILLS,
    KERNEL_CHILD_OOM_KILLS,
    KERNEL_ALLOCATIONS,
    KERNEL_FREES,
    KERNEL_OLDER_FREES, /* of objects from before the trace, whose size and age are unknown */
    KERNEL_LOST_EVENTS,
    KERNEL_COUNTERS
};

/* Things that take time, each with a histogram. */
enum kernel_timer {
    KERNEL_FORK_STALL,
    KERNEL_DIRECT_RECLAIM,
    KERNEL_CGROUP_RECLAIM,
    KERNEL_COMPACTION,
    KERNEL_DEFRAG,
    KERNEL_EXPIRY,
    KERNEL_EVICTION,
    KERNEL_TIMERS
};

enum {
    KERNEL_BUCKETS = 136,   /* up to 2^38: 256 GB, or 4.6 minutes of nanoseconds */
    KERNEL_LIFETIMES = 5,   /* under 1 ms, 10 ms, 100 ms, 1 s; longer */
    KERNEL_FORKS_KEPT = 16, /* a power of two */
    KERNEL_NOTE_SIZE = 160,
};

/*
 * Durations and sizes share one scale, that of jemalloc's size classes: steps of 8 up to 64, then
 * four steps to a doubling. This is the largest value in a bucket; the last also takes all above.
 */
static inline uint64_t kernel_bucket_limit(size_t bucket)
{
    return bucket < 8 ? 8 * (bucket + 1) : (uint64_t)(5 + bucket % 4) << (bucket / 4 + 2);
}

struct kernel_histogram {
    uint64_t count;
    uint64_t total_ns;
    uint64_t max_ns;
    uint64_t buckets[KERNEL_BUCKETS];
};

struct kernel_size_class {
    uint64_t allocations;
    uint64_t frees; /* of those allocations */
    uint64_t lifetimes[KERNEL_LIFETIMES];
};

struct kernel_fork {
    uint64_t began_ns; /* on the monotonic clock */
    uint64_t stall_ns;
    uint64_t ended_ns; /* zero while the child lives */
    uint64_t cow_bytes;
};

struct kernel_counts {
    uint64_t counters[KERNEL_COUNTERS];
    struct kernel_histogram timers[KERNEL_TIMERS];
    struct kernel_size_class classes[KERNEL_BUCKETS];
    struct kernel_fork forks[KERNEL_FORKS_KEPT]; /* a ring: see kernel_fork() */
};

struct kernel_figures {
    int64_t began_ns; /* on the monotonic clock */
    int64_t span_ns;
    uint64_t earlier_forks; /* that were traced before this span */
    bool present[KERNEL_SOURCES];
    /* Why a source that was wanted is absent, or what it misses. Otherwise empty. */
    char notes[KERNEL_SOURCES][KERNEL_NOTE_SIZE];
    struct kernel_counts counts;
};

enum kernel_unit {
    KERNEL_UNIT_COUNT,
    KERNEL_UNIT_BYTES,
    KERNEL_UNIT_NS,
};

struct kernel_row {
    const char *name;
    const char *key; /* in JSON */
    enum kernel_unit unit;
    enum kernel_source source;
    bool detail; /* not worth a line while it is zero */
};

extern const struct kernel_row kernel_counter_rows[KERNEL_COUNTERS];
extern const struct kernel_row kernel_timer_rows[KERNEL_TIMERS];
extern const struct kernel_row kernel_lifetime_rows[KERNEL_LIFETIMES];
extern const char *const kernel_source_names[KERNEL_SOURCES];

static inline bool kernel_knows(const struct kernel_figures *figures, const struct kernel_row *row)
{
    return figures->present[row->source];
}

/* A counter's value, or NaN if its source is absent. */
double kernel_count(const struct kernel_figures *figures, enum kernel_counter counter);

/* A value as people read it. */
struct phrase kernel_phrase(enum kernel_unit unit, double value);

/* Leaves in `later` what happened since `earlier`, a reading of the same tracer. */
void kernel_subtract(struct kernel_figures *later, const struct kernel_figures *earlier);

/* The duration that `fraction` of the samples do not exceed, at most 25% high; zero if none. */
uint64_t kernel_quantile(const struct kernel_histogram *histogram, double fraction);

/* The forks of the span, latest first. NULL past the last one that is kept. */
const struct kernel_fork *kernel_fork(const struct kernel_figures *figures, size_t age);

struct snapshot;

/* Makes the span the snapshot's part from SOURCE_KERNEL, which is evidence for the rules. */
void kernel_note(const struct kernel_figures *figures, struct snapshot *snapshot);
