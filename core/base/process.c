#include "core/base/process.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Version 1 spells "no limit" as a number near 2^63. */
#define HIGHEST_LIMIT (UINT64_C(1) << 60)

/* False if it cannot be read. */
static bool read_line(const char *path, char *line, int size)
{
    FILE *file = fopen(path, "re");
    bool found = file && fgets(line, size, file);

    if (file)
        fclose(file);
    return found;
}

size_t process_resident_bytes(void)
{
    char line[128];
    const char *second =
        read_line("/proc/self/statm", line, sizeof line) ? strchr(line, ' ') : NULL;

    return second ? strtoul(second, NULL, 10) * (size_t)getpagesize() : 0;
}

size_t process_private_bytes(void)
{
    static const char label[] = "Private_Dirty:";
    FILE *file = fopen("/proc/self/smaps_rollup", "re");
    size_t kilobytes = 0;
    char line[256];

    if (!file)
        return 0;
    while (fgets(line, sizeof line, file))
        if (strncmp(line, label, strlen(label)) == 0)
            kilobytes = strtoul(line + strlen(label), NULL, 10);
    fclose(file);
    return kilobytes * 1024;
}

/* In a container the mount's root may be the group itself, so every level up to it is tried. */
static size_t lowest_limit(const char *root, const char *mount, char *group, const char *name,
                           size_t lowest)
{
    for (char *cut = group + strlen(group); cut; cut = strrchr(group, '/')) {
        char path[2 * PATH_MAX];
        char line[32];

        *cut = '\0';
        snprintf(path, sizeof path, "%s%s%s/%s", root, mount, group, name);

        size_t limit = read_line(path, line, sizeof line) ? strtoul(line, NULL, 10) : 0;
        if (limit && limit < lowest)
            lowest = limit;
    }
    return lowest;
}

size_t process_memory_limit(const char *root)
{
    size_t lowest = HIGHEST_LIMIT;
    char line[PATH_MAX];

    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);

    FILE *groups = fopen(line, "re");
    if (!groups)
        return 0;
    /* Each line is "number:controllers:path", and version 2 names no controllers. */
    while (fgets(line, sizeof line, groups)) {
        char *rest = line;

        strsep(&rest, ":");

        const char *controllers = strsep(&rest, ":");
        char *group = strsep(&rest, "\n");
        if (group && !*controllers)
            lowest = lowest_limit(root, "/sys/fs/cgroup", group, "memory.max", lowest);
        else if (group && strstr(controllers, "memory"))
            lowest =
                lowest_limit(root, "/sys/fs/cgroup/memory", group, "memory.limit_in_bytes", lowest);
    }
    fclose(groups);
    return lowest < HIGHEST_LIMIT ? lowest : 0;
}
