/* `snug trace` on children that do a known amount of each thing. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/doctor.h"
#include "tests/support/tracing.h"

#define PAGE ((long long)sysconf(_SC_PAGESIZE))
#define SNUG_PROGRAM build_path("bin/snug")

enum {
    PAGES = 8192,
    CALLS = 200,
};

/* ---- In the child ---- */

static int turns; /* a socket to the test */

/* Tells the test that a step is done, and waits to be told to take the next. */
static void end_step(void)
{
    char byte = 0;
    if (write(turns, &byte, 1) != 1 || read(turns, &byte, 1) != 1)
        _exit(0);
}

static char *map_pages(long long count, int flags)
{
    return mmap(NULL, (size_t)(count * PAGE), PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

/* A sanitizer's own pages would be counted too. */
__attribute__((no_sanitize("address"))) static void write_pages(volatile char *pages,
                                                                long long count)
{
    for (long long i = 0; i < count; i++)
        pages[i * PAGE] = 1;
}

__attribute__((no_sanitize("address"))) static void read_pages(const volatile char *pages,
                                                               long long count)
{
    for (long long i = 0; i < count; i++)
        (void)pages[i * PAGE];
}

static char *new_pages(long long count)
{
    char *pages = map_pages(count, 0);
    write_pages(pages, count);
    return pages;
}

/* The grandchild writes some pages, and lives until it is killed. */
static pid_t fork_writer(char *pages, long long count)
{
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        write_pages(pages, count);
        raise(SIGSTOP);
        _exit(0);
    }
    waitpid(pid, NULL, WUNTRACED);
    return pid;
}

static void end_process(pid_t pid)
{
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
}

/* ---- In the test ---- */

struct child {
    pid_t pid;
    int turns;
};

static void end_child(void *argument)
{
    struct child *child = argument;
    end_process(child->pid);
    close(child->turns);
}

/* Returns once `script` has reached its first end_step(). */
static struct child *child_start(void (*script)(void), long clone_flags)
{
    struct child *child = test_alloc(sizeof *child);
    int ends[2];
    char byte;

    require_tracing();
    assert_return_code(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    child->pid =
        clone_flags ? (pid_t)syscall(SYS_clone, clone_flags | SIGCHLD, 0, 0, 0, 0) : fork();
    if (child->pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
        turns = ends[1];
        script();
        end_step();
        _exit(0);
    }
    assert_return_code(child->pid, 0);
    close(ends[1]);
    child->turns = ends[0];
    test_defer(end_child, child);
    assert_int_equal(read(child->turns, &byte, 1), 1);
    return child;
}

/* False if the child ended instead. */
static bool child_step(const struct child *child)
{
    char byte = 0;
    assert_int_equal(write(child->turns, &byte, 1), 1);
    return read(child->turns, &byte, 1) == 1;
}

struct faults {
    long long minor, major;
};

static struct faults faults_in_proc(pid_t pid)
{
    return (struct faults){pid_stat(pid, 10), pid_stat(pid, 12)};
}

/* Traces the script's second step. Whatever that is, its faults must be those that /proc counts. */
static json_t *trace_script_with(void (*script)(void), long clone_flags,
                                 const char *const options[])
{
    struct child *child = child_start(script, clone_flags);
    struct process *tracer = tracing_start(child->pid, options);
    struct faults before = faults_in_proc(child->pid);

    assert_true(child_step(child));
    json_t *totals = tracing_stop(tracer);
    struct faults after = faults_in_proc(child->pid);
    assert_within(1, traced(totals, "page_faults"),
                  after.minor + after.major - before.minor - before.major);
    assert_int_equal(traced(totals, "major_faults"), after.major - before.major);
    assert_int_equal(traced(totals, "page_faults"),
                     traced(totals, "first_touch_faults") + traced(totals, "cow_faults") +
                         traced(totals, "major_faults") + traced(totals, "other_faults"));
    assert_int_equal(traced(totals, "lost_events"), 0);
    return totals;
}

static json_t *trace_script(void (*script)(void))
{
    return trace_script_with(script, 0, ARGV(FEW_PROBES));
}

/* ---- Faults ---- */

static void touch(void)
{
    end_step();
    new_pages(PAGES);
}

static void first_touches_are_counted(void **state)
{
    (void)state;
    json_t *totals = trace_script(touch);
    assert_within(2, traced(totals, "first_touch_faults"), PAGES);
    assert_int_equal(traced(totals, "cow_bytes"), 0);
    assert_int_equal(traced(totals, "forks"), 0);
}

static void a_target_in_another_pid_namespace_is_found(void **state)
{
    (void)state;
    assert_within(2, traced(trace_script_with(touch, CLONE_NEWPID, NULL), "first_touch_faults"),
                  PAGES);
}

static void touch_indirectly(void)
{
    int zeros = open("/dev/zero", O_RDONLY);
    char *pages = map_pages(PAGES, 0);

    end_step();
    read_pages(pages, PAGES);
    write_pages(pages, PAGES);
    map_pages(PAGES, MAP_POPULATE);
    if (syscall(SYS_read, zeros, map_pages(PAGES, 0), PAGES * PAGE) < 0)
        _exit(1);
}

static void pages_read_first_or_filled_by_the_kernel_are_no_copies(void **state)
{
    (void)state;
    json_t *totals = trace_script_with(touch_indirectly, 0, NULL);
    assert_within(2, traced(totals, "first_touch_faults"), 3 * PAGES);
    assert_within(2, traced(totals, "other_faults"), PAGES);
}

static pthread_barrier_t starting_line;

static void *touch_with_others(void *unused __attribute__((unused)))
{
    pthread_barrier_wait(&starting_line);
    return new_pages(2 * PAGES);
}

static void touch_in_threads(void)
{
    pthread_t older, newer;

    pthread_barrier_init(&starting_line, NULL, 2);
    pthread_create(&older, NULL, touch_with_others, NULL);
    end_step();
    pthread_create(&newer, NULL, touch_with_others, NULL);
    pthread_join(older, NULL);
    pthread_join(newer, NULL);
}

static void threads_old_and_new_count_and_are_no_forks(void **state)
{
    (void)state;
    json_t *totals = trace_script(touch_in_threads);
    assert_within(2, traced(totals, "first_touch_faults"), 4 * PAGES);
    assert_int_equal(traced(totals, "forks"), 0);
    assert_int_equal(traced(totals, "fork_stall.count"), 0);
}

static void read_from_disk(void)
{
    int file = open(build_path("."), O_TMPFILE | O_RDWR, 0600);
    size_t size = (size_t)(CALLS * PAGE);

    if (write(file, new_pages(CALLS), size) < 0 || fsync(file) != 0)
        _exit(1);
    posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    char *pages = mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0);
    madvise(pages, size, MADV_RANDOM);
    end_step();
    read_pages(pages, CALLS);
}

static void major_faults_are_counted(void **state)
{
    (void)state;
    long long major = traced(trace_script(read_from_disk), "major_faults");
    if (major == 0)
        test_skip("the build folder is in memory, so /proc counts no major fault either");
    assert_within(2, major, CALLS);
}

/* ---- Forks ---- */

static void write_around_a_fork(void)
{
    char *pages = new_pages(4 * PAGES);

    end_step();
    pid_t writer = fork_writer(pages, PAGES);
    write_pages(pages, 3 * PAGES); /* the first third is no longer shared */
    new_pages(PAGES);
    end_process(writer);
    write_pages(pages, 4 * PAGES);
}

static void only_pages_that_are_copied_count_as_copied(void **state)
{
    (void)state;
    json_t *totals = trace_script_with(write_around_a_fork, 0, NULL);
    json_t *fork = json_array_get(json_object_get(totals, "latest_forks"), 0);

    assert_int_equal(traced(totals, "forks"), 1);
    assert_within(2, traced(totals, "cow_faults"), 2 * PAGES);
    assert_within(2, traced(totals, "other_faults"), 2 * PAGES);
    assert_within(2, traced(totals, "first_touch_faults"), PAGES);
    assert_within(2, traced(totals, "cow_bytes"), 3 * PAGES * PAGE);
    assert_within(2, traced(totals, "child_cow_bytes"), PAGES * PAGE);
    assert_int_equal(traced(fork, "cow_bytes"), traced(totals, "cow_bytes"));
    assert_int_equal(traced(fork, "stall_ns"), traced(totals, "fork_stall.total_ns"));
    assert_true(traced(fork, "child_ns") > 0);
}

static void write_beside_an_older_child(void)
{
    char *pages = new_pages(PAGES);

    fork_writer(pages, 0);
    end_step();
    write_pages(pages, PAGES);
}

static void a_child_from_before_the_trace_counts(void **state)
{
    (void)state;
    json_t *totals = trace_script(write_beside_an_older_child);
    assert_int_equal(traced(totals, "forks"), 0);
    assert_within(2, traced(totals, "cow_bytes"), PAGES * PAGE);
}

static void fork_often(void)
{
    end_step();
    for (int i = 0; i < 40; i++)
        end_process(fork_writer(NULL, 0));
}

static void every_fork_is_timed_and_the_latest_are_listed(void **state)
{
    json_t *totals = trace_script_with(fork_often, 0, *state);
    assert_int_equal(traced(totals, "forks"), 40);
    assert_int_equal(traced(totals, "fork_stall.count"), 40);
    assert_int_equal(json_array_size(json_object_get(totals, "latest_forks")), 16);
}

/* ---- System calls ---- */

static void map_advise_and_unmap(void)
{
    size_t page = (size_t)PAGE;

    end_step();
    for (int i = 0; i < CALLS; i++) {
        char *pages = new_pages(8);
        madvise(pages, 4 * page, MADV_DONTNEED);
        madvise(pages + 1, page, MADV_DONTNEED); /* fails */
        madvise(pages, 2 * page, MADV_FREE);
        syscall(SYS_madvise, pages, page, MADV_RANDOM);
        munmap(pages, 7 * page);
    }
}

static void calls_are_counted_by_kind_and_advice(void **state)
{
    static const struct {
        const char *key;
        long long calls, pages;
    } rounds[] = {
        {"mmap", 1, 8},         {"munmap", 1, 7},        {"madvise", 4, 7},
        {"madvise_free", 1, 2}, {"madvise_other", 1, 1}, {"madvise_dontneed", 2, 4},
    };
    json_t *totals = trace_script_with(map_advise_and_unmap, 0, *state);

    for (size_t i = 0; i < COUNT_OF(rounds); i++) {
        const char *key = rounds[i].key;
        assert_int_equal(traced(totals, test_format("%s_calls", key)), CALLS * rounds[i].calls);
        assert_int_equal(traced(totals, test_format("%s_bytes", key)),
                         CALLS * rounds[i].pages * PAGE);
        assert_true(traced(totals, test_format("%s_ns", key)) > 0);
    }
}

/* ---- Shortage ---- */

static bool write_file(const char *folder, const char *name, const char *text)
{
    int file = open(test_format("%s/%s", folder, name), O_WRONLY | O_CLOEXEC);
    bool written = file >= 0 && write(file, text, strlen(text)) > 0;
    if (file >= 0)
        close(file);
    return written;
}

static void remove_group(void *folder)
{
    wait_until(rmdir(folder) == 0);
}

/* A memory cgroup of 16 MB and no swap, below our own. */
static const char *small_group(void)
{
    const char *script = "s|^[0-9]*:memory:|/sys/fs/cgroup/memory|p; s|^0::|/sys/fs/cgroup|p";
    const char *ours = process_stdout(process_run(ARGV("sed", "-n", script, "/proc/self/cgroup")));
    char *group = test_format("%.*s/snug-test-%d", (int)strcspn(ours, "\n"), ours, getpid());

    if (mkdir(group, 0755) != 0)
        test_skip("cannot make the cgroup %s: %m", group);
    test_defer(remove_group, group);
    if (write_file(group, "memory.max", "16M"))
        write_file(group, "memory.swap.max", "0");
    else if (write_file(group, "memory.limit_in_bytes", "16M"))
        write_file(group, "memory.swappiness", "0");
    else
        test_skip("%s has no memory controller", group);
    return group;
}

static void grow(void)
{
    end_step();
    new_pages((128 << 20) / PAGE);
}

static void a_full_cgroup_shows_as_stalls_and_then_a_kill(void **state)
{
    (void)state;
    const char *group = small_group();
    struct child *child = child_start(grow, 0);

    assert_true(write_file(group, "cgroup.procs", test_format("%d", child->pid)));
    struct process *tracer = tracing_start(child->pid, ARGV(FEW_PROBES));
    assert_false(child_step(child));

    json_t *totals = tracing_totals(tracer);
    assert_int_equal(traced(totals, "oom_kills"), 1);
    assert_true(traced(totals, "cgroup_reclaim.count") > 0);
    assert_string_equal(text_in(totals, "ended_by"), "exit");
}

/* ---- The command ---- */

static void intervals_add_up_to_the_totals_of_a_target_that_exits(void **state)
{
    (void)state;
    struct child *child = child_start(touch, 0);
    struct child *bystander = child_start(touch, 0);
    struct process *tracer = tracing_start(child->pid, ARGV(FEW_PROBES, "--interval", "0.01"));

    assert_true(child_step(bystander) && child_step(child));
    wait_until(strchr(process_stdout(tracer), '\n'));
    assert_false(child_step(child));

    json_t *lines = tracing_lines(tracer), *totals = tracing_totals(tracer);
    long long sum = 0;
    for (size_t i = 0; i + 1 < json_array_size(lines); i++)
        sum += traced(json_array_get(lines, i), "page_faults");
    assert_int_equal(sum, traced(totals, "page_faults"));
    assert_within(2, sum, PAGES);
    assert_int_equal(traced(totals, "oom_kills"), 0);
    assert_string_equal(text_in(totals, "ended_by"), "exit");
}

static void a_missing_source_is_null_and_has_a_note(void **state)
{
    (void)state;
    struct child *child = child_start(touch, 0);
    json_t *totals =
        tracing_totals(tracing_start(child->pid, ARGV(FEW_PROBES, "--duration", "0.05")));

    assert_string_equal(text_in(totals, "ended_by"), "duration");
    assert_true(json_is_null(json_object_get(totals, "expiry")));
    assert_contains(text_in(totals, "notes"),
                    "expiry cycles: the program does not export activeExpireCycle");
}

static void sigterm_prints_the_totals_as_text(void **state)
{
    (void)state;
    struct child *child = child_start(map_advise_and_unmap, 0);
    struct process *tracer = process_start(
        ARGV(SNUG_PROGRAM, "trace", FEW_PROBES, "--pid", test_format("%d", child->pid)),
        (struct process_options){0});

    wait_until(strstr(process_stdout(tracer), "first touch"));
    assert_true(child_step(child));
    process_signal(tracer, SIGTERM);
    assert_int_equal(process_wait(tracer), 0);
    assert_contains(process_stdout(tracer), "\n  MADV_FREE calls                     200\n");
}

static void assert_refused(const char *const argv[], const char *reason)
{
    struct process *snug = process_run(argv);
    assert_int_equal(process_wait(snug), 2);
    assert_contains(process_stderr(snug), reason);
    assert_string_equal(process_stdout(snug), "");
}

static void without_privilege_it_says_how_to_get_it(void **state)
{
    (void)state;
    const char *const *without_capabilities =
        ARGV("setpriv", "--bounding-set=-all", "--inh-caps=-all", SNUG_PROGRAM, "trace", "--pid",
             test_format("%d", getpid()), "--duration", "0.01");

    if (access("/sys/kernel/btf/vmlinux", F_OK) != 0)
        test_skip("this kernel has no BTF, which is reported first");
    assert_refused(without_capabilities + (geteuid() == 0 ? 0 : 3), "needs privilege: run it as");
}

static void without_btf_it_says_how_to_get_it(void **state)
{
    (void)state;
    const char *script = "mount -t tmpfs none /sys/kernel/btf && exec \"$0\" trace --pid $$";

    require_tracing();
    assert_refused(ARGV("unshare", "--mount", "sh", "-c", script, SNUG_PROGRAM),
                   "CONFIG_DEBUG_INFO_BTF=y");
}

static void bad_options_are_refused(void **state)
{
    (void)state;
    const char *self = test_format("--pid=%d", getpid());

    assert_refused(ARGV(SNUG_PROGRAM, "trace", "--pid", "0"), "--pid takes a process id");
    assert_refused(ARGV(SNUG_PROGRAM, "trace", "--pid", "2147483647"), "no process 2147483647");
    assert_refused(ARGV(SNUG_PROGRAM, "trace", self, "-s", test_folder()), "not both");
    assert_refused(ARGV(SNUG_PROGRAM, "trace", self, "--interval", "1ms"), "at least 0.01");
    assert_refused(ARGV(SNUG_PROGRAM, "trace", self, "--allocs", "--duration", "61"),
                   "60 seconds at most");
}

#define RAW(function) test_case(#function " in the kernel", function, ARGV("--raw-syscalls"))

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(first_touches_are_counted),
        TEST(a_target_in_another_pid_namespace_is_found),
        TEST(pages_read_first_or_filled_by_the_kernel_are_no_copies),
        TEST(threads_old_and_new_count_and_are_no_forks),
        TEST(major_faults_are_counted),
        TEST(only_pages_that_are_copied_count_as_copied),
        TEST(a_child_from_before_the_trace_counts),
        TEST(every_fork_is_timed_and_the_latest_are_listed),
        RAW(every_fork_is_timed_and_the_latest_are_listed),
        TEST(calls_are_counted_by_kind_and_advice),
        RAW(calls_are_counted_by_kind_and_advice),
        TEST(a_full_cgroup_shows_as_stalls_and_then_a_kill),
        TEST(intervals_add_up_to_the_totals_of_a_target_that_exits),
        TEST(a_missing_source_is_null_and_has_a_note),
        TEST(sigterm_prints_the_totals_as_text),
        TEST(without_privilege_it_says_how_to_get_it),
        TEST(without_btf_it_says_how_to_get_it),
        TEST(bad_options_are_refused),
    };
    return RUN_TESTS(tests);
}
