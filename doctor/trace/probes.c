#include "doctor/trace/probes.h"

#include <errno.h>
#include <linux/version.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

static const struct chore {
    const char *name; /* of its programs, on_NAME_begin and _end, and likewise of its USDT probes */
    /* The last is the one that users know of. From Redis 8.0 and Valkey 8.1 on, activeDefragCycle
     * at most starts a timer, whose function is named only in a program that is not stripped. */
    const char *functions[3];
} chores[KERNEL_SOURCES] = {
    [TRACED_DEFRAG] = {"defrag", {"activeDefragTimeProc", "activeDefragCycle"}},
    [TRACED_EXPIRY] = {"expiry", {"activeExpireCycle"}},
    [TRACED_EVICTION] = {"eviction", {"performEvictions"}},
};

struct entry_point {
    const char *function;
    const char *on_entry, *on_return; /* programs */
};

/* In these tables, only the first row must exist. */
static const struct entry_point system_calls[] = {
    {"mmap", "on_mmap", "on_wrapper_return"},
    {"munmap", "on_munmap", "on_wrapper_return"},
    {"madvise", "on_madvise", "on_wrapper_return"},
    {"syscall", "on_syscall", "on_wrapper_return"},
    {"fork", "on_fork", NULL},
    {0},
};

/* Of jemalloc or libc as a shared library. */
static const struct entry_point shared_allocator[] = {
    {"malloc", "on_malloc", "on_allocated"},
    {"mallocx", "on_malloc", "on_allocated"},
    {"calloc", "on_calloc", "on_allocated"},
    {"realloc", "on_realloc", "on_allocated"},
    {"rallocx", "on_realloc", "on_allocated"},
    {"free", "on_free", NULL},
    {"dallocx", "on_free", NULL},
    {"sdallocx", "on_free", NULL},
    {0},
};

/* Of the jemalloc inside Redis and Valkey, and the wrappers that its fast paths are inlined into.
 */
static const struct entry_point bundled_allocator[] = {
    {"je_malloc", "on_malloc", "on_allocated"},
    {"je_mallocx", "on_malloc", "on_allocated"},
    {"je_malloc_with_usize", "on_malloc", "on_allocated"},
    {"zmalloc", "on_malloc", "on_allocated"},
    {"zmalloc_usable", "on_malloc", "on_allocated"},
    {"ztrymalloc", "on_malloc", "on_allocated"},
    {"ztrymalloc_usable", "on_malloc", "on_allocated"},
    {"je_calloc", "on_calloc", "on_allocated"},
    {"je_calloc_with_usize", "on_calloc", "on_allocated"},
    {"je_realloc", "on_realloc", "on_allocated"},
    {"je_rallocx", "on_realloc", "on_allocated"},
    {"je_realloc_with_usize", "on_realloc", "on_allocated"},
    {"je_free", "on_free", NULL},
    {"je_dallocx", "on_free", NULL},
    {"je_sdallocx", "on_free", NULL},
    {"je_free_with_usize", "on_free", NULL},
    {"zfree", "on_free", NULL},
    {"zfree.part.0", "on_free", NULL},
    {"zfree_usable", "on_free", NULL},
    {0},
};

/* One file of the target's code. */
struct site {
    struct links *links;
    const struct bpf_object *programs;
    pid_t pid;
    char path[96];
};

enum moment {
    ON_ENTRY,
    ON_RETURN
};

static bool probe_function(const struct site *site, const char *function, enum moment moment,
                           const char *program)
{
    LIBBPF_OPTS(bpf_uprobe_opts, options, .func_name = function, .retprobe = moment == ON_RETURN);

    return links_keep(site->links, bpf_program__attach_uprobe_opts(
                                       bpf_object__find_program_by_name(site->programs, program),
                                       site->pid, site->path, 0, &options));
}

static bool probe_usdt(const struct site *site, const char *program)
{
    return links_keep_usdt(
        site->links,
        bpf_program__attach_usdt(bpf_object__find_program_by_name(site->programs, program),
                                 site->pid, site->path, "snug", program + strlen("on_"), NULL));
}

/* Returns the first line of /proc/PID/FILE that has `text` in it, to be freed; or NULL. */
static char *find_line(pid_t pid, const char *file, const char *text)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, file);
    FILE *lines = fopen(path, "re");
    if (!lines)
        return NULL;

    char *line = NULL;
    size_t capacity = 0;
    bool found = false;
    while (!found && getline(&line, &capacity, lines) > 0)
        found = strstr(line, text);
    fclose(lines);
    if (found)
        return line;
    free(line);
    return NULL;
}

static bool move_to_library(struct site *site, const char *name)
{
    char *mapping = find_line(site->pid, "maps", name);
    if (!mapping)
        return false;

    /* map_files names a range as maps does, but without leading zeros. */
    char *dash;
    unsigned long start = strtoul(mapping, &dash, 16);
    snprintf(site->path, sizeof site->path, "/proc/%d/map_files/%lx-%lx", site->pid, start,
             strtoul(dash + 1, NULL, 16));
    free(mapping);
    return true;
}

static bool move_to_libc(struct site *site)
{
    return move_to_library(site, "/libc.so") || move_to_library(site, "/libc-2.") ||
           move_to_library(site, "/ld-musl-");
}

/*
 * From 6.11 on, x86-64 returns from a probed function through a system call of its own. Until
 * 6.12.14 and 6.13.3 seccomp filters saw that call, and Docker's and systemd's then killed the
 * process (CVE-2025-21834). Trying it out is what must not happen, so this one thing goes by the
 * version.
 */
static bool return_probes_are_safe(pid_t pid, struct error *error)
{
    struct utsname system;
    if (uname(&system) != 0 || strcmp(system.machine, "x86_64") != 0)
        return true;

    unsigned long parts[3];
    char *rest = system.release;
    for (size_t i = 0; i < 3; i++)
        parts[i] = strtoul(rest + (*rest == '.'), &rest, 10);

    unsigned long version = KERNEL_VERSION(parts[0], parts[1], parts[2]);
    bool affected = (version >= KERNEL_VERSION(6, 11, 0) && version < KERNEL_VERSION(6, 12, 14)) ||
                    (version >= KERNEL_VERSION(6, 13, 0) && version < KERNEL_VERSION(6, 13, 3));
    char *filtered = affected ? find_line(pid, "status", "Seccomp:\t2") : NULL;
    if (!filtered)
        return true;
    free(filtered);
    return error_set(error, "on Linux %s a uprobe could kill a process under seccomp",
                     system.release);
}

static bool explain_failure(const char *function, struct error *error)
{
    if (errno == ENOENT)
        return error_set(error, "the program does not export %s", function);
    if (errno == EACCES || errno == EPERM)
        return error_set(error, "uprobes need root, or CAP_SYS_ADMIN and CAP_SYS_PTRACE");
    return error_set(error, "cannot probe %s: %m", function);
}

static bool probe_chore(const struct site *site, const struct chore *chore, struct error *error)
{
    char begin[32], end[32];
    snprintf(begin, sizeof begin, "on_%s_begin", chore->name);
    snprintf(end, sizeof end, "on_%s_end", chore->name);

    if (probe_usdt(site, end))
        return probe_usdt(site, begin) || explain_failure(begin, error);
    if (!return_probes_are_safe(site->pid, error))
        return false;

    const char *const *function = chore->functions;
    while (!probe_function(site, *function, ON_RETURN, end)) {
        if (!function[1])
            return explain_failure(*function, error);
        function++;
    }
    return probe_function(site, *function, ON_ENTRY, begin) || explain_failure(*function, error);
}

static bool probe_entry_points(const struct site *site, const struct entry_point *points)
{
    for (const struct entry_point *point = points; point->function; point++) {
        bool attached = (!point->on_return ||
                         probe_function(site, point->function, ON_RETURN, point->on_return)) &&
                        probe_function(site, point->function, ON_ENTRY, point->on_entry);

        if (!attached && (point == points || errno != ENOENT))
            return false;
    }
    return true;
}

static bool probe_allocator(struct site *site, unsigned *quantum, struct error *error)
{
    if (!return_probes_are_safe(site->pid, error))
        return false;

    *quantum = 8;
    if (probe_entry_points(site, bundled_allocator))
        return true;
    if (errno != ENOENT)
        return explain_failure("malloc", error);

    *quantum = 16;
    if (!move_to_library(site, "/libjemalloc.so"))
        move_to_libc(site);
    return probe_entry_points(site, shared_allocator) || explain_failure("malloc", error);
}

static bool probe_system_calls(struct site *site, struct error *error)
{
    if (!move_to_libc(site))
        return error_set(error, "no shared C library is to be seen");
    return return_probes_are_safe(site->pid, error) &&
           (probe_entry_points(site, system_calls) || explain_failure("mmap", error));
}

bool probes_attach(struct links *links, const struct bpf_object *programs, pid_t pid,
                   enum kernel_source source, unsigned *quantum, struct error *error)
{
    struct site site = {.links = links, .programs = programs, .pid = pid};

    snprintf(site.path, sizeof site.path, "/proc/%d/exe", pid);
    if (source == TRACED_SYSCALLS)
        return probe_system_calls(&site, error);
    return source == TRACED_ALLOCS ? probe_allocator(&site, quantum, error)
                                   : probe_chore(&site, &chores[source], error);
}
