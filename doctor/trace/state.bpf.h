/* What the BPF programs share: the figures, the tasks that are traced, and how to count. */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "doctor/kernel.h"
#include "doctor/trace/kernel_types.h"

struct kernel_counts counts;
uint64_t threads_found;
uint64_t children_alive;

struct thread {
    bool is_child;
    uint64_t fork_number; /* of the fork that it is making, or that made it; from 1 */
    uint64_t began[KERNEL_TIMERS];

    struct {
        uint64_t minor, major; /* the task's own counts, as far as they have been taken over */
        bool under_way;
        bool rss_changed;
        int cached_rss;
        uint64_t allocated;
    } fault;

    struct {
        uint64_t began;
        uint64_t bytes;
        uint32_t counter; /* the first of its three, or KERNEL_FORKS */
    } call;

    struct {
        uint64_t size; /* of the allocation under way */
        uint64_t last_freed;
    } heap;
};

struct object {
    uint64_t born;
    uint64_t size_class;
};

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 4096);
    __type(key, uint32_t);
    __type(value, struct thread);
} threads SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 1); /* the loader makes room when allocations are traced */
    __type(key, uint64_t);
    __type(value, struct object);
} objects SEC(".maps");

/* ---- Counting ---- */

#define ADD(total, amount) ((void)__sync_fetch_and_add(&(total), amount))

/* Older verifiers follow a bound only if the very register that indexes is compared with an
 * immediate, which C cannot ask for. */
static __always_inline uint64_t below(uint64_t index, uint64_t limit)
{
    asm volatile("if %0 <= %1 goto +1\n%0 = %1" : "+r"(index) : "i"(limit - 1));
    return index;
}

static __always_inline void count(uint64_t counter, uint64_t amount)
{
    ADD(counts.counters[below(counter, KERNEL_COUNTERS)], amount);
}

/* The inverse of kernel_bucket_limit(). */
static __always_inline uint64_t bucket_of(uint64_t value)
{
    uint64_t rest = value ? value - 1 : 0;
    uint64_t doublings = 0;

    if (rest < 64)
        return rest / 8;
    for (unsigned step = 32; step; step /= 2) {
        if (rest >> step >= 4) {
            rest >>= step;
            doublings += step;
        }
    }
    return below(4 * (doublings - 2) + rest - 4, KERNEL_BUCKETS);
}

static __always_inline void record(enum kernel_timer timer, uint64_t ns)
{
    struct kernel_histogram *histogram = &counts.timers[timer];

    if (ns > histogram->max_ns)
        histogram->max_ns = ns;
    ADD(histogram->buckets[bucket_of(ns)], 1);
    ADD(histogram->total_ns, ns);
    ADD(histogram->count, 1);
}

static __always_inline struct kernel_fork *fork_record(uint64_t number)
{
    return &counts.forks[(number - 1) % KERNEL_FORKS_KEPT];
}

/* ---- The current task ---- */

static __always_inline struct task_struct *current_task(void)
{
    return (struct task_struct *)bpf_get_current_task();
}

static __always_inline struct thread *thread_or_child(void)
{
    uint32_t id = (uint32_t)bpf_get_current_pid_tgid();

    return bpf_map_lookup_elem(&threads, &id);
}

static __always_inline struct thread *target_thread(void)
{
    struct thread *thread = thread_or_child();

    return thread && !thread->is_child ? thread : NULL;
}
