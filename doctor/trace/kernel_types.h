/*
 * The few kernel types and constants that the BPF programs need. libbpf finds each field in the
 * running kernel by its name, so order and gaps do not matter here.
 */
#pragma once

#include <stdint.h>

#define RELOCATED __attribute__((preserve_access_index))

enum {
    PF_EXITING = 0x4,
    GFP_MOVABLE = 0x8, /* pages that user space maps have it; the kernel's own do not */
    RSS_COUNTERS = 4,
};

/* A task's id in one pid namespace. */
struct upid {
    int nr;
} RELOCATED;

struct pid {
    unsigned level;
    struct upid numbers[1]; /* from the initial namespace down to `level` */
} RELOCATED;

/* Before 6.2, faults count new pages here, and only now and then in the address space. */
struct task_rss_stat {
    int count[RSS_COUNTERS];
} RELOCATED;

struct task_struct {
    unsigned flags;
    int pid;
    int tgid;
    struct task_struct *real_parent;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    unsigned long min_flt;
    unsigned long maj_flt;
    struct task_rss_stat rss_stat;
} RELOCATED;

struct bpf_iter__task {
    struct task_struct *task;
} RELOCATED;
