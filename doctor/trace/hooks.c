#include "doctor/trace/hooks.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Ends come before beginnings, so that nothing is seen to begin whose end could be missed. */
static const struct hook {
    enum kernel_source source;
    const char *program;
    enum perf_sw_ids event; /* for a program that does not name a tracepoint */
} hooks[] = {
    {TRACED_TASKS, "on_task_exit", 0},
    {TRACED_TASKS, "on_new_task", 0},
    {TRACED_TASKS, "on_forked", 0},
    {TRACED_FAULTS, "on_fault_end", PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {TRACED_FAULTS, "on_fault_end", PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {TRACED_FAULTS, "on_fault_begin", PERF_COUNT_SW_PAGE_FAULTS},
    {TRACED_FAULT_KINDS, "on_page_alloc", 0},
    {TRACED_FAULT_KINDS, "on_rss_change", 0},
    {TRACED_SYSCALLS, "on_call_end", 0},
    {TRACED_SYSCALLS, "on_call_begin", 0},
    {TRACED_DIRECT_RECLAIM, "on_direct_reclaim_end", 0},
    {TRACED_DIRECT_RECLAIM, "on_direct_reclaim_begin", 0},
    {TRACED_CGROUP_RECLAIM, "on_cgroup_reclaim_end", 0},
    {TRACED_CGROUP_RECLAIM, "on_cgroup_reclaim_begin", 0},
    {TRACED_COMPACTION, "on_compaction_end", 0},
    {TRACED_COMPACTION, "on_compaction_begin", 0},
    {TRACED_OOM, "on_oom_victim", 0},
    {0},
};

static bool attach_to_cpu(struct links *links, const struct bpf_program *program,
                          enum perf_sw_ids event, int cpu)
{
    struct perf_event_attr every_one = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof every_one,
        .config = event,
        .sample_period = 1,
        .disabled = true,
    };
    int counter = (int)syscall(SYS_perf_event_open, &every_one, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (counter < 0)
        return errno == ENODEV; /* the CPU is offline */

    struct bpf_link *link = bpf_program__attach_perf_event(program, counter);
    if (!link)
        close(counter);
    return links_keep(links, link);
}

static bool attach(struct links *links, const struct bpf_program *program, enum perf_sw_ids event,
                   struct error *error)
{
    if (bpf_program__type(program) == BPF_PROG_TYPE_PERF_EVENT) {
        for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++)
            if (!attach_to_cpu(links, program, event, cpu))
                return error_set(error, "cannot open the kernel's page-fault events: %m");
        return true;
    }
    if (links_keep(links, bpf_program__attach(program)))
        return true;

    const char *tracepoint = bpf_program__section_name(program) + sizeof "raw_tp";
    return errno == ENOENT ? error_set(error, "this kernel has no tracepoint %s", tracepoint)
                           : error_set(error, "cannot attach to tracepoint %s: %m", tracepoint);
}

bool hooks_attach(struct links *links, const struct bpf_object *programs, enum kernel_source source,
                  struct error *error)
{
    for (const struct hook *hook = hooks; hook->program; hook++) {
        const struct bpf_program *program =
            bpf_object__find_program_by_name(programs, hook->program);

        if (hook->source == source && !attach(links, program, hook->event, error))
            return false;
    }
    return true;
}
