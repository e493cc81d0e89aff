/*
 * The programs that run in the kernel. All that they learn is added up in `counts`, which the
 * loader has mapped, so no event is ever sent.
 *
 * Most hooks fire for every process. `threads` holds the target's threads and its forked children,
 * and a hook returns at once for a task that is not there.
 *
 * Tracepoints are raw, and use only arguments that have not changed since 5.10, but for the one
 * that on_oom_victim() tells apart.
 */
#include <asm/ptrace.h>
#include <asm/unistd.h>
#include <linux/bpf.h>
#include <linux/mman.h>
#include <linux/sched.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "doctor/trace/state.bpf.h"

/* This one needs the types above. libbpf attaches to USDT probes only if it finds its maps. */
#include <bpf/usdt.bpf.h>

/* NOLINTBEGIN(misc-unused-parameters): a hook's signature is the kernel's */

/* The kernel lets only programs under a GPL-compatible licence read its memory. */
char licence[] SEC("license") = "Dual BSD/GPL";

/* Set by the loader. */
const volatile int target_pid; /* in the loader's pid namespace */
const volatile uint64_t page_size;
unsigned size_quantum;

/* ---- Who is traced ---- */

static __always_inline void follow(struct task_struct *task, bool is_child, uint64_t fork_number)
{
    uint32_t id = (uint32_t)BPF_CORE_READ(task, pid);
    struct thread thread;

    if (bpf_map_lookup_elem(&threads, &id))
        return;
    __builtin_memset(&thread, 0, sizeof thread);
    thread.is_child = is_child;
    thread.fork_number = fork_number;
    thread.fault.minor = BPF_CORE_READ(task, min_flt);
    thread.fault.major = BPF_CORE_READ(task, maj_flt);
    if (bpf_map_update_elem(&threads, &id, &thread, BPF_NOEXIST) != 0)
        count(KERNEL_LOST_EVENTS, 1);
    else if (is_child)
        ADD(children_alive, 1);
    else
        ADD(threads_found, 1);
}

/* The loader is the current task, and is shown only tasks in its pid namespace or below. */
static __always_inline bool belongs_to_target(struct task_struct *task)
{
    uint64_t level = BPF_CORE_READ(current_task(), thread_pid, level);
    struct pid *pid = BPF_CORE_READ(task, group_leader, thread_pid);
    char *numbers = (char *)pid + bpf_core_field_offset(pid->numbers);
    struct upid *number = (struct upid *)(numbers + level * bpf_core_type_size(struct upid));

    return BPF_CORE_READ(pid, level) >= level && BPF_CORE_READ(number, nr) == target_pid;
}

/* Runs once, over all tasks, after everything else is attached. Counting starts here. */
SEC("iter/task")
int find_target(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;

    if (!task || task->flags & PF_EXITING)
        return 0;
    if (belongs_to_target(task))
        follow(task, false, 0);
    else if (task->pid == task->tgid && belongs_to_target(task->real_parent))
        follow(task, true, 0);
    return 0;
}

SEC("raw_tp/task_newtask")
int BPF_PROG(on_new_task, struct task_struct *task, uint64_t flags)
{
    struct thread *parent = target_thread();

    if (!parent)
        return 0;
    if (flags & CLONE_THREAD) {
        follow(task, false, 0);
    } else if (!(flags & CLONE_VM)) { /* a child that borrows the address space copies nothing */
        parent->fork_number = counts.counters[KERNEL_FORKS] + 1;
        *fork_record(parent->fork_number) = (struct kernel_fork){.began_ns = bpf_ktime_get_ns()};
        count(KERNEL_FORKS, 1);
        follow(task, true, parent->fork_number);
    }
    return 0;
}

/* ---- Page faults ----
 *
 * No hook that every architecture has says what kind a fault is, so it is judged by its effects.
 * One that changed RSS touched a page for the first time. One that took a new page and left RSS as
 * it was has replaced a shared page by a copy. */

static __always_inline int cached_rss(void)
{
    struct task_struct *task = current_task();
    int cached[RSS_COUNTERS];

    if (!bpf_core_field_exists(task->rss_stat))
        return 0;
    bpf_core_read(cached, sizeof cached, &task->rss_stat.count);
    return cached[0] + cached[1] + cached[2] + cached[3];
}

static __always_inline void watch_rss(struct thread *thread)
{
    thread->fault.rss_changed = false;
    thread->fault.cached_rss = cached_rss();
}

/* Takes over what the task's own counts have gained, which is why the totals agree with /proc even
 * for faults that fire no event, as those of MAP_POPULATE and mlock() do not. */
static __always_inline void count_faults(struct thread *thread, enum kernel_counter minor_kind)
{
    uint64_t minor = BPF_CORE_READ(current_task(), min_flt) - thread->fault.minor;
    uint64_t major = BPF_CORE_READ(current_task(), maj_flt) - thread->fault.major;

    if (thread->is_child || minor + major == 0)
        return;
    thread->fault.minor += minor;
    thread->fault.major += major;
    count(minor_kind, minor);
    count(KERNEL_MAJOR_FAULTS, major);
    count(KERNEL_FAULTS, minor + major);
}

static __always_inline void count_copy(const struct thread *thread)
{
    uint64_t forks = counts.counters[KERNEL_FORKS];

    count(KERNEL_COW_BYTES, thread->fault.allocated);
    if (thread->is_child)
        count(KERNEL_CHILD_COW_BYTES, thread->fault.allocated);
    if (forks && !fork_record(forks)->ended_ns)
        ADD(fork_record(forks)->cow_bytes, thread->fault.allocated);
}

SEC("perf_event")
int on_fault_begin(void *context)
{
    struct thread *thread = thread_or_child();

    if (!thread)
        return 0;
    count_faults(thread, KERNEL_FIRST_TOUCH_FAULTS);
    thread->fault.under_way = true;
    thread->fault.allocated = 0;
    watch_rss(thread);
    return 0;
}

SEC("raw_tp/mm_page_alloc")
int BPF_PROG(on_page_alloc, void *page, unsigned order, unsigned flags)
{
    struct thread *thread = page && flags & GFP_MOVABLE ? thread_or_child() : NULL;

    if (thread && thread->fault.under_way) {
        thread->fault.allocated = page_size << order;
        watch_rss(thread); /* anew: an older kernel may have emptied its cache meanwhile */
    }
    return 0;
}

SEC("raw_tp/rss_stat")
int on_rss_change(void *context)
{
    struct thread *thread = thread_or_child();

    /* Pages that reclaim takes away on the way say nothing of the fault. */
    if (thread && !thread->began[KERNEL_DIRECT_RECLAIM] && !thread->began[KERNEL_CGROUP_RECLAIM])
        thread->fault.rss_changed = true;
    return 0;
}

static __always_inline enum kernel_counter fault_kind(const struct thread *thread)
{
    if (!thread->fault.under_way)
        return KERNEL_OTHER_FAULTS;
    if (thread->fault.rss_changed || thread->fault.cached_rss != cached_rss())
        return KERNEL_FIRST_TOUCH_FAULTS;
    return thread->fault.allocated ? KERNEL_COW_FAULTS : KERNEL_OTHER_FAULTS;
}

SEC("perf_event")
int on_fault_end(void *context)
{
    struct thread *thread = thread_or_child();

    if (!thread)
        return 0;

    enum kernel_counter kind = fault_kind(thread);
    if (kind == KERNEL_COW_FAULTS && children_alive)
        count_copy(thread);
    if (!thread->fault.under_way)
        count(KERNEL_LOST_EVENTS, 1);
    count_faults(thread, kind);
    thread->fault.under_way = false;
    return 0;
}

/* ---- System calls ---- */

static __always_inline enum kernel_counter advice_counter(int advice)
{
    switch (advice) {
    case MADV_DONTNEED:
        return KERNEL_DONTNEED_CALLS;
    case MADV_FREE:
        return KERNEL_FREE_CALLS;
    case MADV_HUGEPAGE:
        return KERNEL_HUGEPAGE_CALLS;
    case MADV_NOHUGEPAGE:
        return KERNEL_NOHUGEPAGE_CALLS;
    default:
        return KERNEL_OTHER_ADVICE_CALLS;
    }
}

static __always_inline bool is_traced_call(long number)
{
#ifdef __NR_fork
    if (number == __NR_fork)
        return true;
#endif
    return number == __NR_madvise || number == __NR_mmap || number == __NR_munmap ||
           number == __NR_clone || number == __NR_clone3;
}

static __always_inline int begin_call(long number, uint64_t bytes, int advice)
{
    struct thread *thread = target_thread();

    if (!thread)
        return 0;
    if (number == __NR_madvise)
        thread->call.counter = advice_counter(advice);
    else if (number == __NR_mmap)
        thread->call.counter = KERNEL_MMAP_CALLS;
    else
        thread->call.counter = number == __NR_munmap ? KERNEL_MUNMAP_CALLS : KERNEL_FORKS;
    thread->fork_number = 0;
    thread->call.bytes = bytes;
    thread->call.began = bpf_ktime_get_ns();
    return 0;
}

static __always_inline void count_call(uint64_t first_counter, uint64_t bytes, uint64_t ns)
{
    uint64_t *three = &counts.counters[below(first_counter, KERNEL_COUNTERS - 2)];

    ADD(three[0], 1);
    ADD(three[1], bytes);
    ADD(three[2], ns);
}

static __always_inline int end_call(bool failed)
{
    struct thread *thread = target_thread();

    if (!thread || !thread->call.began)
        return 0;

    uint64_t ns = bpf_ktime_get_ns() - thread->call.began;
    uint64_t bytes = failed ? 0 : thread->call.bytes;
    uint32_t counter = thread->call.counter;

    thread->call.began = 0;
    count_faults(thread, KERNEL_FIRST_TOUCH_FAULTS);
    if (counter != KERNEL_FORKS) {
        count_call(counter, bytes, ns);
        if (counter <= KERNEL_OTHER_ADVICE_CALLS)
            count_call(KERNEL_MADVISE_CALLS, bytes, ns);
    } else if (thread->fork_number) {
        fork_record(thread->fork_number)->stall_ns = ns;
        record(KERNEL_FORK_STALL, ns);
    }
    return 0;
}

/* Calls are seen in the C library if possible, since then no other call pays. */
#define WRAPPER(name, number)                                                                      \
    SEC("uprobe") int BPF_KPROBE(name, void *address, uint64_t bytes, int advice)                  \
    {                                                                                              \
        return begin_call(number, bytes, advice);                                                  \
    }

WRAPPER(on_madvise, __NR_madvise)
WRAPPER(on_mmap, __NR_mmap)
WRAPPER(on_munmap, __NR_munmap)
WRAPPER(on_fork, __NR_clone)

SEC("uprobe")
int BPF_KPROBE(on_syscall, long number, void *address, uint64_t bytes, int advice)
{
    return is_traced_call(number) ? begin_call(number, bytes, advice) : 0;
}

SEC("uretprobe")
int BPF_KRETPROBE(on_wrapper_return, int result)
{
    return end_call(result == -1);
}

/* In the parent, once the child is complete. A return probe would fire in both. */
SEC("raw_tp/sched_process_fork")
int on_forked(void *context)
{
    return end_call(false);
}

/* Otherwise these two run, for every system call on the machine. */
SEC("raw_tp/sys_enter")
int BPF_PROG(on_call_begin, struct pt_regs *registers, long number)
{
    uint64_t bytes;
    int advice;

    if (!is_traced_call(number))
        return 0;
    bpf_probe_read_kernel(&bytes, sizeof bytes, &PT_REGS_PARM2(registers));
    bpf_probe_read_kernel(&advice, sizeof advice, &PT_REGS_PARM3(registers));
    return begin_call(number, bytes, advice);
}

SEC("raw_tp/sys_exit")
int BPF_PROG(on_call_end, struct pt_regs *registers, long result)
{
    return end_call(result < 0);
}

/* ---- Ends ---- */

SEC("raw_tp/sched_process_exit")
int on_task_exit(void *context)
{
    uint32_t id = (uint32_t)bpf_get_current_pid_tgid();
    struct thread *thread = thread_or_child();

    if (!thread)
        return 0;
    count_faults(thread, KERNEL_FIRST_TOUCH_FAULTS);
    if (thread->is_child) {
        uint64_t number = thread->fork_number;

        ADD(children_alive, (uint64_t)-1);
        if (number && counts.counters[KERNEL_FORKS] - number < KERNEL_FORKS_KEPT)
            fork_record(number)->ended_ns = bpf_ktime_get_ns();
    }
    bpf_map_delete_elem(&threads, &id);
    return 0;
}

/* Older kernels pass the victim's id, and newer ones its address. */
SEC("raw_tp/mark_victim")
int BPF_PROG(on_oom_victim, uint64_t victim)
{
    struct task_struct *task = (struct task_struct *)victim;
    uint32_t id = victim >> 32 ? (uint32_t)BPF_CORE_READ(task, pid) : (uint32_t)victim;
    struct thread *thread = bpf_map_lookup_elem(&threads, &id);

    /* Each thread that asks for memory on its way out is marked too, but a process dies once. */
    if (thread && thread->is_child)
        count(KERNEL_CHILD_OOM_KILLS, 1);
    else if (thread)
        counts.counters[KERNEL_OOM_KILLS] = 1;
    return 0;
}

/* ---- Stalls in the kernel, and the server's own chores ---- */

static __always_inline int begin(enum kernel_timer timer)
{
    struct thread *thread = target_thread();

    if (thread)
        thread->began[timer] = bpf_ktime_get_ns();
    return 0;
}

static __always_inline int end(enum kernel_timer timer)
{
    struct thread *thread = target_thread();

    if (thread && thread->began[timer]) {
        record(timer, bpf_ktime_get_ns() - thread->began[timer]);
        thread->began[timer] = 0;
    }
    return 0;
}

#define TIMER(name, timer, begin_section, end_section)                                             \
    SEC(begin_section) int name##_begin(void *context)                                             \
    {                                                                                              \
        return begin(timer);                                                                       \
    }                                                                                              \
    SEC(end_section) int name##_end(void *context)                                                 \
    {                                                                                              \
        return end(timer);                                                                         \
    }
#define STALL(name, timer, hook) TIMER(name, timer, "raw_tp/" hook "_begin", "raw_tp/" hook "_end")
#define CHORE(name, timer) TIMER(name, timer, "uprobe", "uprobe")

STALL(on_direct_reclaim, KERNEL_DIRECT_RECLAIM, "mm_vmscan_direct_reclaim")
STALL(on_cgroup_reclaim, KERNEL_CGROUP_RECLAIM, "mm_vmscan_memcg_reclaim")
STALL(on_compaction, KERNEL_COMPACTION, "mm_compaction")
CHORE(on_defrag, KERNEL_DEFRAG)
CHORE(on_expiry, KERNEL_EXPIRY)
CHORE(on_eviction, KERNEL_EVICTION)

/* ---- Allocations ----
 *
 * An allocator's entry points call one another, so one object may be announced twice. The innermost
 * allocation counts, and the outermost free. */

static __always_inline void allocating(uint64_t size)
{
    struct thread *thread = target_thread();

    if (thread)
        thread->heap.size = size ? size : 1;
}

static __always_inline void count_death(const struct object *object)
{
    struct kernel_size_class *class = &counts.classes[below(object->size_class, KERNEL_BUCKETS)];
    uint64_t ms = (bpf_ktime_get_ns() - object->born) / 1000000;
    uint64_t lifetime = 0;

    for (; ms && lifetime < KERNEL_LIFETIMES - 1; ms /= 10)
        lifetime++;
    ADD(class->lifetimes[lifetime], 1);
    ADD(class->frees, 1);
}

static __always_inline void freeing(uint64_t address)
{
    struct thread *thread = target_thread();

    if (!thread || !address)
        return;

    struct object *object = bpf_map_lookup_elem(&objects, &address);
    if (object) {
        count_death(object);
        bpf_map_delete_elem(&objects, &address);
    } else if (address == thread->heap.last_freed) {
        return;
    } else {
        count(KERNEL_OLDER_FREES, 1);
    }
    thread->heap.last_freed = address;
    count(KERNEL_FREES, 1);
}

SEC("uprobe")
int BPF_KPROBE(on_malloc, uint64_t size)
{
    allocating(size);
    return 0;
}

SEC("uprobe")
int BPF_KPROBE(on_calloc, uint64_t elements, uint64_t size)
{
    allocating(elements * size);
    return 0;
}

SEC("uprobe")
int BPF_KPROBE(on_realloc, uint64_t address, uint64_t size)
{
    freeing(address);
    allocating(size);
    return 0;
}

SEC("uprobe")
int BPF_KPROBE(on_free, uint64_t address)
{
    freeing(address);
    return 0;
}

SEC("uretprobe")
int BPF_KRETPROBE(on_allocated, uint64_t address)
{
    struct thread *thread = target_thread();

    if (!thread || !thread->heap.size)
        return 0;

    uint64_t size = thread->heap.size;
    thread->heap.size = 0;
    if (!address)
        return 0;

    uint64_t rounded = size <= 8 ? size : (size + size_quantum - 1) & -(uint64_t)size_quantum;
    struct object object = {bpf_ktime_get_ns(), bucket_of(rounded)};
    bool free_was_missed = bpf_map_lookup_elem(&objects, &address);

    if (bpf_map_update_elem(&objects, &address, &object, BPF_ANY) != 0 || free_was_missed)
        count(KERNEL_LOST_EVENTS, 1);
    ADD(counts.classes[below(object.size_class, KERNEL_BUCKETS)].allocations, 1);
    count(KERNEL_ALLOCATIONS, 1);
    return 0;
}

/* NOLINTEND(misc-unused-parameters) */
