#include "doctor/cgroup.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "doctor/proc_file.h"

/* Version 1 spells "no limit" as a number near 2^63. */
#define HIGHEST_LIMIT 0x1p60

static double number_in(const char *folder, const char *name, const char *label)
{
    struct proc_file file;

    proc_file_read(&file, "%s/%s", folder, name);
    return proc_file_number(&file, label);
}

/* In a container the mount's root may be the group itself, so every level up to it is tried. */
static void climb(struct cgroup *group, const char *root, bool unified, char *path)
{
    for (char *cut = strchr(path, '\0'); cut; cut = strrchr(path, '/')) {
        struct cgroup level = {.unified = unified};
        struct proc_file file;

        *cut = '\0';
        snprintf(level.folder, sizeof level.folder, "%s/sys/fs/cgroup%s%s", root,
                 unified ? "" : "/memory", path);
        if (!proc_file_read(&file, "%s/memory.%s", level.folder,
                            unified ? "max" : "limit_in_bytes"))
            continue;

        double limit = proc_file_number(&file, "");
        level.limit = limit > 0 && limit < HIGHEST_LIMIT ? limit : INFINITY;
        if (!group->folder[0] || level.limit < group->limit)
            *group = level;
    }
}

bool cgroup_find(struct cgroup *group, const char *root, pid_t pid)
{
    struct proc_file file;

    *group = (struct cgroup){.limit = INFINITY};
    if (pid)
        proc_file_read(&file, "%s/proc/%d/cgroup", root, pid);
    else
        proc_file_read(&file, "%s/proc/self/cgroup", root);

    /* Each line is "number:controllers:path", and version 2 names no controllers. */
    for (char *rest = file.text, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");

        const char *controllers = strsep(&line, ":");
        if (line && (!*controllers || strstr(controllers, "memory")))
            climb(group, root, !*controllers, line);
    }
    return group->folder[0];
}

struct cgroup_usage cgroup_usage(const struct cgroup *group)
{
    const char *folder = group->folder;
    struct proc_file stat;

    proc_file_read(&stat, "%s/memory.stat", folder);
    if (group->unified)
        return (struct cgroup_usage){
            .total = number_in(folder, "memory.current", ""),
            .page_cache = proc_file_number(&stat, "file "),
            .sockets = proc_file_number(&stat, "sock "),
            .kernel = proc_file_number(&stat, "kernel "),
            .oom_kills = number_in(folder, "memory.events", "oom_kill "),
        };
    return (struct cgroup_usage){
        .total = number_in(folder, "memory.usage_in_bytes", ""),
        .page_cache = proc_file_number(&stat, "total_cache "),
        .sockets = NAN, /* version 1 leaves them out of the total */
        .kernel = number_in(folder, "memory.kmem.usage_in_bytes", ""),
        .oom_kills = number_in(folder, "memory.oom_control", "oom_kill "),
    };
}
