/* A process's memory cgroup, of version 1 or 2. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

/* The group that sets the lowest limit on the process; where none does, the process's own. */
struct cgroup {
    char folder[PATH_MAX];
    bool unified; /* version 2 */
    double limit; /* in bytes; infinite if there is none */
};

/* `root` is put before /proc and /sys, and is "" but in tests. A `pid` of 0 is the caller. */
bool cgroup_find(struct cgroup *group, const char *root, pid_t pid);

/* NaN where the kernel does not say. */
struct cgroup_usage {
    double total, page_cache, sockets, kernel, oom_kills;
};

struct cgroup_usage cgroup_usage(const struct cgroup *group);
