#include "doctor/process_figures.h"

#include <stdlib.h>

#include "doctor/cgroup.h"
#include "doctor/proc_file.h"

enum {
    STAT_MAJOR_FAULTS = 12
};

/* The pages that forked children no longer share with their parent. */
static double child_bytes(pid_t pid)
{
    struct proc_file children, child;
    double bytes = 0;
    char *cursor = children.text;

    proc_file_read(&children, "/proc/%d/task/%d/children", pid, pid);
    for (long number; (number = strtol(cursor, &cursor, 10));) {
        proc_file_read(&child, "/proc/%ld/smaps_rollup", number);
        bytes += proc_file_number(&child, "Private_Dirty:");
    }
    return bytes;
}

/* Without a limit of its own, the server can have what it holds and what the host has to spare. */
static void read_limit(struct snapshot *snapshot, double cgroup_limit, double rss)
{
    struct proc_file host;

    proc_file_read(&host, "/proc/meminfo");
    if (cgroup_limit < proc_file_number(&host, "MemTotal:"))
        snapshot_set_limit(snapshot, cgroup_limit, LIMIT_CGROUP);
    else
        snapshot_set_limit(snapshot, rss + proc_file_number(&host, "MemAvailable:"), LIMIT_HOST);
}

bool process_figures_read(struct snapshot *snapshot, pid_t pid, bool pages)
{
    double *figures = snapshot->figures;
    struct proc_file status, file;
    struct cgroup group;

    if (!proc_file_read(&status, "/proc/%d/status", pid))
        return false;
    figures[F_LOCAL_PID] = pid;
    figures[F_CODE] = proc_file_number(&status, "RssFile:");
    figures[F_SWAPPED] = proc_file_number(&status, "VmSwap:");
    figures[F_PAGE_TABLES] = proc_file_number(&status, "VmPTE:");
    proc_file_read(&file, "/proc/%d/stat", pid);
    figures[F_MAJOR_FAULTS] = proc_file_stat(&file, STAT_MAJOR_FAULTS);
    if (pages) {
        proc_file_read(&file, "/proc/%d/smaps_rollup", pid);
        figures[F_HUGE_PAGES] = proc_file_number(&file, "AnonHugePages:");
        figures[F_CHILD_BYTES] = child_bytes(pid);
    }
    if (cgroup_find(&group, "", pid)) {
        struct cgroup_usage usage = cgroup_usage(&group);

        figures[F_GROUP_USAGE] = usage.total;
        figures[F_GROUP_CACHE] = usage.page_cache;
        figures[F_GROUP_SOCKETS] = usage.sockets;
        figures[F_GROUP_KERNEL] = usage.kernel;
        figures[F_OOM_KILLS] = usage.oom_kills;
    }
    if (!snapshot_limit_is(snapshot, LIMIT_GIVEN))
        read_limit(snapshot, group.limit, proc_file_number(&status, "VmRSS:"));
    snapshot_mark_read(snapshot, SOURCE_PROCESS);
    return true;
}
