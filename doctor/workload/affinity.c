#include "doctor/workload/affinity.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

static bool pin_threads(pid_t process, const cpu_set_t *cpus)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", process);
    DIR *threads = opendir(path);
    if (!threads)
        return false;

    bool pinned = true;
    for (const struct dirent *entry; (entry = readdir(threads));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        if (thread > 0 && sched_setaffinity(thread, sizeof *cpus, cpus) != 0)
            pinned = false;
    }
    closedir(threads);
    return pinned;
}

bool affinity_separate(const cpu_set_t *allowed, pid_t server)
{
    if (CPU_COUNT(allowed) < 2)
        return false;
    size_t last = CPU_SETSIZE - 1;
    while (!CPU_ISSET(last, allowed))
        last--;

    cpu_set_t theirs;
    CPU_ZERO(&theirs);
    CPU_SET(last, &theirs);
    cpu_set_t ours = *allowed;
    CPU_CLR(last, &ours);
    return pin_threads(server, &theirs) && sched_setaffinity(0, sizeof ours, &ours) == 0;
}

void affinity_mingle(const cpu_set_t *allowed, pid_t server)
{
    pin_threads(server, allowed);
    sched_setaffinity(0, sizeof *allowed, allowed);
}
