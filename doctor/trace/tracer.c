#include "doctor/trace/tracer.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "doctor/clock.h"
#include "doctor/trace/hooks.h"
#include "doctor/trace/probes.h"

#include <tracer.skel.h>

#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"

enum {
    LIVE_OBJECTS = 1 << 19, /* about 40 MB of kernel memory */
};

struct tracer {
    pid_t pid;
    int process; /* a pidfd */
    struct tracer_bpf *programs;
    struct links links;
    struct kernel_figures sources; /* all but the span and the counts */
};

static bool find_process(struct tracer *tracer, struct error *error)
{
    tracer->process = (int)syscall(SYS_pidfd_open, tracer->pid, 0);
    if (tracer->process >= 0)
        return true;
    if (errno == ESRCH)
        return error_set(error, "there is no process %d", tracer->pid);
    if (errno == EINVAL || errno == ENOENT)
        return error_set(error, "%d is not a process's id; is it a thread's?", tracer->pid);
    return error_set(error, "cannot watch process %d: %m; tracing needs Linux 5.10 or later",
                     tracer->pid);
}

/* libbpf says much that only a developer can use. SNUG_BPF_LOG lets it. */
static int print_if_asked(enum libbpf_print_level level, const char *format, va_list arguments)
{
    return level != LIBBPF_DEBUG && getenv("SNUG_BPF_LOG") ? vfprintf(stderr, format, arguments)
                                                           : 0;
}

/* The page-fault events take six descriptors for each CPU. */
static void allow_more_descriptors(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static bool load(struct tracer *tracer, struct tracer_options options, struct error *error)
{
    struct tracer_bpf *programs = tracer->programs;

    if (access(KERNEL_TYPES, R_OK) != 0)
        return error_set(error, "tracing needs the kernel's BTF, and " KERNEL_TYPES " is missing: "
                                "boot a kernel built with CONFIG_DEBUG_INFO_BTF=y, as those of "
                                "Debian 11, Ubuntu 22.04 and RHEL 9 are, and mount /sys");

    programs->rodata->target_pid = tracer->pid;
    programs->rodata->page_size = (uint64_t)sysconf(_SC_PAGESIZE);
    if (options.allocs)
        bpf_map__set_max_entries(programs->maps.objects, LIVE_OBJECTS);

    if (tracer_bpf__load(programs) == 0)
        return true;
    if (errno == EPERM)
        return error_set(error, "tracing needs privilege: run it as root (sudo), or with CAP_BPF, "
                                "CAP_PERFMON, CAP_SYS_ADMIN and CAP_SYS_PTRACE; in a container, "
                                "add --privileged. Kernel lockdown can forbid it even so");
    return error_set(error, "the kernel refused the BPF programs: %m; tracing needs Linux 5.10 or "
                            "later with CONFIG_BPF_EVENTS=y, and SNUG_BPF_LOG=1 shows the details");
}

enum place {
    IN_KERNEL,
    IN_TARGET
};

/* Leaves the source present, or else leaves nothing of it but a note. */
static bool attach(struct tracer *tracer, enum kernel_source source, enum place place)
{
    struct links *links = &tracer->links;
    const struct bpf_object *programs = tracer->programs->obj;
    size_t before = links->count;
    struct error error;

    tracer->sources.present[source] =
        place == IN_KERNEL ? hooks_attach(links, programs, source, &error)
                           : probes_attach(links, programs, tracer->pid, source,
                                           &tracer->programs->bss->size_quantum, &error);
    if (tracer->sources.present[source])
        return true;
    links_drop_to(links, before);
    snprintf(tracer->sources.notes[source], KERNEL_NOTE_SIZE, "%.*s", KERNEL_NOTE_SIZE - 1,
             error.text);
    return false;
}

static void attach_to_system_calls(struct tracer *tracer, bool raw)
{
    char *note = tracer->sources.notes[TRACED_SYSCALLS];

    if (!raw && attach(tracer, TRACED_SYSCALLS, IN_TARGET))
        return;
    if (attach(tracer, TRACED_SYSCALLS, IN_KERNEL) && !raw)
        strncat(note, ", so they are traced in the kernel, which costs more",
                KERNEL_NOTE_SIZE - 1 - strlen(note));
}

static bool attach_all(struct tracer *tracer, struct tracer_options options, struct error *error)
{
    if (!attach(tracer, TRACED_TASKS, IN_KERNEL))
        return error_set(error, "%s", tracer->sources.notes[TRACED_TASKS]);
    if (attach(tracer, TRACED_FAULTS, IN_KERNEL))
        attach(tracer, TRACED_FAULT_KINDS, IN_KERNEL);
    attach_to_system_calls(tracer, options.raw_syscalls);
    attach(tracer, TRACED_DIRECT_RECLAIM, IN_KERNEL);
    attach(tracer, TRACED_CGROUP_RECLAIM, IN_KERNEL);
    attach(tracer, TRACED_COMPACTION, IN_KERNEL);
    attach(tracer, TRACED_OOM, IN_KERNEL);
    attach(tracer, TRACED_DEFRAG, IN_TARGET);
    attach(tracer, TRACED_EXPIRY, IN_TARGET);
    if (options.eviction)
        attach(tracer, TRACED_EVICTION, IN_TARGET);
    if (options.allocs)
        attach(tracer, TRACED_ALLOCS, IN_TARGET);
    return true;
}

/* Reading an iterator runs its program on every task. This one writes nothing. */
static bool start_counting(struct tracer *tracer, struct error *error)
{
    struct bpf_link *link = bpf_program__attach_iter(tracer->programs->progs.find_target, NULL);
    int tasks = links_keep(&tracer->links, link) ? bpf_iter_create(bpf_link__fd(link)) : -1;
    if (tasks < 0)
        return error_set(error, "cannot list the kernel's tasks: %m");

    char nothing;
    ssize_t result;
    tracer->sources.began_ns = clock_now();
    do
        result = read(tasks, &nothing, 1);
    while (result < 0 && errno == EAGAIN);
    close(tasks);
    if (tracer->programs->bss->threads_found == 0 || tracer_target_exited(tracer))
        return error_set(error, "process %d has exited", tracer->pid);
    return true;
}

struct tracer *tracer_open(pid_t pid, struct tracer_options options, struct error *error)
{
    libbpf_set_print(print_if_asked);

    struct tracer *tracer = malloc(sizeof *tracer);
    struct tracer_bpf *programs = tracer ? tracer_bpf__open() : NULL;
    if (!programs) {
        error_set(error, "cannot open the BPF programs: %m");
        free(tracer);
        return NULL;
    }
    *tracer = (struct tracer){.pid = pid, .programs = programs};
    allow_more_descriptors();
    if (find_process(tracer, error) && load(tracer, options, error) &&
        attach_all(tracer, options, error) && start_counting(tracer, error))
        return tracer;
    tracer_close(tracer);
    return NULL;
}

void tracer_close(struct tracer *tracer)
{
    if (!tracer)
        return;
    links_drop_to(&tracer->links, 0);
    tracer_bpf__destroy(tracer->programs);
    if (tracer->process >= 0)
        close(tracer->process);
    free(tracer);
}

void tracer_read(struct tracer *tracer, struct kernel_figures *figures)
{
    *figures = tracer->sources;
    figures->span_ns = clock_now() - figures->began_ns;
    figures->counts = tracer->programs->bss->counts;
}

bool tracer_target_exited(const struct tracer *tracer)
{
    return poll(&(struct pollfd){.fd = tracer->process, .events = POLLIN}, 1, 0) > 0;
}

int tracer_exit_descriptor(const struct tracer *tracer)
{
    return tracer->process;
}
