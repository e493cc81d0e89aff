#include "core/persist/child.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/process.h"
#include "core/server.h"

#define MEASURE_PERIOD (SECOND / 4)

enum {
    /* Measuring walks the page tables, and may take one part in this many of the child's time. */
    MEASURE_SHARE = 50
};

/* ---- In the child ---- */

static void measure(struct child *child)
{
    struct child_progress *progress = child->progress;
    int64_t began = clock_ns(CLOCK_MONOTONIC);

    progress->cow_bytes = process_private_bytes();
    if (progress->cow_bytes > progress->cow_peak)
        progress->cow_peak = progress->cow_bytes;
    progress->measured = clock_ns(CLOCK_MONOTONIC);
    child->measure_due = began + MEASURE_PERIOD + (progress->measured - began) * MEASURE_SHARE;
}

void child_report(struct server *server, uint64_t keys_done)
{
    struct child *child = &server->child;

    if (!child->is_self)
        return;
    child->progress->keys = keys_done;
    if (clock_ns(CLOCK_MONOTONIC) >= child->measure_due)
        measure(child);
}

/* A socket that stayed open here would not close when the server closes it, and a port could not
 * be listened on again. */
static void close_all_but(const int *kept, size_t count)
{
    for (unsigned first = STDERR_FILENO + 1, next = 0; next != UINT32_MAX; first = next + 1) {
        next = UINT32_MAX;
        for (size_t i = 0; i < count; i++)
            if ((unsigned)kept[i] >= first && (unsigned)kept[i] < next)
                next = (unsigned)kept[i];
        if (first == next || close_range(first, next - 1, 0) == 0)
            continue;
        /* Linux before 5.9. */
        for (unsigned fd = first, end = (unsigned)getdtablesize(); fd < next && fd < end; fd++)
            close((int)fd);
    }
}

static _Noreturn void be_child(struct server *server, pid_t parent)
{
    struct child *child = &server->child;
    sigset_t none;

    prctl(PR_SET_PDEATHSIG, (unsigned long)SIGKILL);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
    prctl(PR_SET_NAME, "snug-child");
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    close_all_but(child->job.kept_fds, child->job.kept_count);
    child->is_self = true;
    server->log.role = 'C';

    bool succeeded = child->job.run(server, child->job.context);
    measure(child);
    _exit(succeeded ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* ---- In the server ---- */

static void forget(struct server *server)
{
    struct child *child = &server->child;

    if (child->progress != MAP_FAILED)
        munmap(child->progress, sizeof *child->progress);
    child->progress = NULL;
    child->job = (struct child_job){0};
}

/* jemalloc holds all its locks across a fork, and the background threads take no others. So the
 * child finds none taken, whatever those threads were doing. */
bool child_start(struct server *server, const struct child_job *job)
{
    struct child *child = &server->child;
    int64_t began = clock_ns(CLOCK_MONOTONIC);
    pid_t parent = getpid();

    *child = (struct child){
        .job = *job,
        .started = began,
        .keys = server->store.keys,
        .progress = mmap(NULL, sizeof *child->progress, PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_ANONYMOUS, -1, 0),
        .measure_due = began + MEASURE_PERIOD,
    };
    child->pid = child->progress == MAP_FAILED ? -1 : fork();
    if (child->pid == 0)
        be_child(server, parent);
    if (child->pid < 0) {
        int cause = errno;

        log_write(&server->log, LOG_WARNING, "Cannot fork: %m%s",
                  cause == ENOMEM ? ". Setting vm.overcommit_memory to 1 may help" : "");
        forget(server);
        errno = cause;
        return false;
    }
    server->stats.forks++;
    server->stats.fork_ns = clock_ns(CLOCK_MONOTONIC) - began;
    latency_note(server, LATENCY_FORK, server->stats.fork_ns);
    server_pause_defrag(server);
    return true;
}

static void finish(struct server *server, enum child_outcome outcome)
{
    struct child_job job = server->child.job;

    server->child.cow_bytes = server->child.progress->cow_peak;
    forget(server);
    job.done(server, job.context, outcome);
    server_pause_defrag(server);
}

void child_reap(struct server *server)
{
    int status = -1;

    if (!child_lives(&server->child) || waitpid(server->child.pid, &status, WNOHANG) == 0)
        return;
    if (status != -1 && WIFSIGNALED(status))
        log_write(&server->log, LOG_WARNING, "The child was ended by signal %d", WTERMSIG(status));
    finish(server, status == 0 ? CHILD_SUCCEEDED : CHILD_FAILED);
}

void child_cancel(struct server *server)
{
    if (!child_lives(&server->child))
        return;
    kill(server->child.pid, SIGKILL);
    while (waitpid(server->child.pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    finish(server, CHILD_CANCELLED);
}
