#include "doctor/kernel.h"

#include "doctor/clock.h"
#include "doctor/snapshot.h"

#define COUNT KERNEL_UNIT_COUNT
#define BYTES KERNEL_UNIT_BYTES
#define NS KERNEL_UNIT_NS
#define DETAIL true
#define ALWAYS false

#define CALL(id, name, key, detail)                                                                \
    [KERNEL_##id##_CALLS] = {name " calls", key "_calls", COUNT, TRACED_SYSCALLS, detail},         \
    [KERNEL_##id##_BYTES] = {name " bytes", key "_bytes", BYTES, TRACED_SYSCALLS, detail},         \
    [KERNEL_##id##_NS] = {name " time", key "_ns", NS, TRACED_SYSCALLS, detail}

const struct kernel_row kernel_counter_rows[KERNEL_COUNTERS] = {
    [KERNEL_FAULTS] = {"page faults", "page_faults", COUNT, TRACED_FAULTS, ALWAYS},
    [KERNEL_FIRST_TOUCH_FAULTS] = {"first-touch faults", "first_touch_faults", COUNT,
                                   TRACED_FAULT_KINDS, ALWAYS},
    [KERNEL_COW_FAULTS] = {"copy-on-write faults", "cow_faults", COUNT, TRACED_FAULT_KINDS, ALWAYS},
    [KERNEL_MAJOR_FAULTS] = {"major faults", "major_faults", COUNT, TRACED_FAULTS, ALWAYS},
    [KERNEL_OTHER_FAULTS] = {"faults with no new page", "other_faults", COUNT, TRACED_FAULT_KINDS,
                             DETAIL},
    [KERNEL_FORKS] = {"forks", "forks", COUNT, TRACED_TASKS, ALWAYS},
    [KERNEL_COW_BYTES] = {"copied after forks", "cow_bytes", BYTES, TRACED_FAULT_KINDS, ALWAYS},
    [KERNEL_CHILD_COW_BYTES] = {"copied by the child", "child_cow_bytes", BYTES, TRACED_FAULT_KINDS,
                                DETAIL},
    CALL(MADVISE, "madvise", "madvise", ALWAYS),
    CALL(DONTNEED, "MADV_DONTNEED", "madvise_dontneed", DETAIL),
    CALL(FREE, "MADV_FREE", "madvise_free", DETAIL),
    CALL(HUGEPAGE, "MADV_HUGEPAGE", "madvise_hugepage", DETAIL),
    CALL(NOHUGEPAGE, "MADV_NOHUGEPAGE", "madvise_nohugepage", DETAIL),
    CALL(OTHER_ADVICE, "other advice", "madvise_other", DETAIL),
    CALL(MUNMAP, "munmap", "munmap", ALWAYS),
    CALL(MMAP, "mmap", "mmap", ALWAYS),
    [KERNEL_OOM_KILLS] = {"OOM kills", "oom_kills", COUNT, TRACED_OOM, ALWAYS},
    [KERNEL_CHILD_OOM_KILLS] = {"OOM kills of a child", "child_oom_kills", COUNT, TRACED_OOM,
                                DETAIL},
    [KERNEL_ALLOCATIONS] = {"allocations", "allocations", COUNT, TRACED_ALLOCS, DETAIL},
    [KERNEL_FREES] = {"frees", "frees", COUNT, TRACED_ALLOCS, DETAIL},
    [KERNEL_OLDER_FREES] = {"frees of older objects", "older_frees", COUNT, TRACED_ALLOCS, DETAIL},
    [KERNEL_LOST_EVENTS] = {"lost events", "lost_events", COUNT, TRACED_TASKS, ALWAYS},
};

const struct kernel_row kernel_timer_rows[KERNEL_TIMERS] = {
    [KERNEL_FORK_STALL] = {"fork", "fork_stall", NS, TRACED_SYSCALLS, ALWAYS},
    [KERNEL_DIRECT_RECLAIM] = {"direct reclaim", "direct_reclaim", NS, TRACED_DIRECT_RECLAIM,
                               ALWAYS},
    [KERNEL_CGROUP_RECLAIM] = {"cgroup reclaim", "cgroup_reclaim", NS, TRACED_CGROUP_RECLAIM,
                               ALWAYS},
    [KERNEL_COMPACTION] = {"compaction", "compaction", NS, TRACED_COMPACTION, ALWAYS},
    [KERNEL_DEFRAG] = {"defrag slice", "defrag", NS, TRACED_DEFRAG, ALWAYS},
    [KERNEL_EXPIRY] = {"expiry cycle", "expiry", NS, TRACED_EXPIRY, ALWAYS},
    [KERNEL_EVICTION] = {"eviction", "eviction", NS, TRACED_EVICTION, ALWAYS},
};

const struct kernel_row kernel_lifetime_rows[KERNEL_LIFETIMES] = {
    {"<1 ms", "under_1ms", COUNT, TRACED_ALLOCS, ALWAYS},
    {"<10 ms", "under_10ms", COUNT, TRACED_ALLOCS, ALWAYS},
    {"<100 ms", "under_100ms", COUNT, TRACED_ALLOCS, ALWAYS},
    {"<1 s", "under_1s", COUNT, TRACED_ALLOCS, ALWAYS},
    {"longer", "longer", COUNT, TRACED_ALLOCS, ALWAYS},
};

const char *const kernel_source_names[KERNEL_SOURCES] = {
    [TRACED_TASKS] = "threads and forks",
    [TRACED_FAULTS] = "page faults",
    [TRACED_FAULT_KINDS] = "kinds of fault",
    [TRACED_SYSCALLS] = "system calls",
    [TRACED_DIRECT_RECLAIM] = "direct reclaim",
    [TRACED_CGROUP_RECLAIM] = "cgroup reclaim",
    [TRACED_COMPACTION] = "compaction",
    [TRACED_OOM] = "OOM kills",
    [TRACED_DEFRAG] = "defrag slices",
    [TRACED_EXPIRY] = "expiry cycles",
    [TRACED_EVICTION] = "eviction",
    [TRACED_ALLOCS] = "allocations",
};

double kernel_count(const struct kernel_figures *figures, enum kernel_counter counter)
{
    return kernel_knows(figures, &kernel_counter_rows[counter])
               ? (double)figures->counts.counters[counter]
               : NAN;
}

struct phrase kernel_phrase(enum kernel_unit unit, double value)
{
    return unit == NS ? as_latency(value) : unit == BYTES ? as_size(value) : as_count(value);
}

static void subtract_each(uint64_t *later, const uint64_t *earlier, size_t count)
{
    for (size_t i = 0; i < count; i++)
        later[i] -= earlier[i];
}

static void subtract_histogram(struct kernel_histogram *later,
                               const struct kernel_histogram *earlier)
{
    later->count -= earlier->count;
    later->total_ns -= earlier->total_ns;
    subtract_each(later->buckets, earlier->buckets, KERNEL_BUCKETS);

    /* Unless the span set a record, its maximum is known only as well as its other quantiles. */
    if (later->max_ns == earlier->max_ns)
        later->max_ns = kernel_quantile(later, 1);
}

void kernel_subtract(struct kernel_figures *later, const struct kernel_figures *earlier)
{
    struct kernel_counts *counts = &later->counts;
    const struct kernel_counts *before = &earlier->counts;

    later->began_ns += earlier->span_ns;
    later->span_ns -= earlier->span_ns;
    later->earlier_forks += before->counters[KERNEL_FORKS];
    subtract_each(counts->counters, before->counters, KERNEL_COUNTERS);
    for (size_t i = 0; i < KERNEL_TIMERS; i++)
        subtract_histogram(&counts->timers[i], &before->timers[i]);
    for (size_t i = 0; i < KERNEL_BUCKETS; i++) {
        counts->classes[i].allocations -= before->classes[i].allocations;
        counts->classes[i].frees -= before->classes[i].frees;
        subtract_each(counts->classes[i].lifetimes, before->classes[i].lifetimes, KERNEL_LIFETIMES);
    }
}

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

uint64_t kernel_quantile(const struct kernel_histogram *histogram, double fraction)
{
    uint64_t ceiling = least(histogram->max_ns, histogram->total_ns);
    uint64_t seen = 0;

    for (size_t i = 0; i < KERNEL_BUCKETS - 1; i++) {
        seen += histogram->buckets[i];
        if (seen && (double)seen >= fraction * (double)histogram->count)
            return least(kernel_bucket_limit(i), ceiling);
    }
    return ceiling;
}

const struct kernel_fork *kernel_fork(const struct kernel_figures *figures, size_t age)
{
    uint64_t forks = figures->counts.counters[KERNEL_FORKS];

    if (age >= least(forks, KERNEL_FORKS_KEPT))
        return NULL;
    return &figures->counts.forks[(figures->earlier_forks + forks - 1 - age) % KERNEL_FORKS_KEPT];
}

void kernel_note(const struct kernel_figures *figures, struct snapshot *snapshot)
{
    double *f = snapshot->figures;

    snapshot_forget(snapshot, SOURCE_KERNEL, NULL);
    f[F_TRACED_SECONDS] = clock_seconds(figures->span_ns);
    f[F_TRACED_FAULTS] = kernel_count(figures, KERNEL_FAULTS);
    f[F_TRACED_COW] = kernel_count(figures, KERNEL_COW_BYTES);
    f[F_TRACED_RELEASED] = kernel_count(figures, KERNEL_DONTNEED_BYTES) +
                           kernel_count(figures, KERNEL_FREE_BYTES) +
                           kernel_count(figures, KERNEL_MUNMAP_BYTES);
    for (enum kernel_timer i = KERNEL_DIRECT_RECLAIM; i <= KERNEL_COMPACTION; i++) {
        const struct kernel_histogram *stalls = &figures->counts.timers[i];

        if (!kernel_knows(figures, &kernel_timer_rows[i]))
            continue;
        f[F_TRACED_STALLED] =
            known_or(f[F_TRACED_STALLED], 0) + clock_seconds((int64_t)stalls->total_ns);
        f[F_TRACED_WORST_STALL] =
            fmax(f[F_TRACED_WORST_STALL], clock_seconds((int64_t)stalls->max_ns));
    }
    snapshot_mark_read(snapshot, SOURCE_KERNEL);
}
