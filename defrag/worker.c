#include "defrag/worker.h"

#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "defrag/clock.h"

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0) /* a signal handler ran */
        continue;
}

/* Where the two threads share a core, a job would take it from the thread that posted it for some
 * milliseconds. A batch thread does not preempt when it wakes, and from Linux 6.12 on a short time
 * slice lets others preempt it. Its share of the CPU stays the same, so it cannot starve. */
static void give_way(void)
{
    /* struct sched_attr, which glibc does not declare. */
    struct {
        uint32_t size;
        uint32_t policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime;
        uint64_t deadline;
        uint64_t period;
    } attributes = {
        .size = sizeof attributes,
        .policy = SCHED_BATCH,
        .nice = nice(0),
        .runtime = 100 * MICROSECOND,
    };

    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static void *serve(void *argument)
{
    struct worker *worker = argument;
    int64_t billed = clock_ns(CLOCK_THREAD_CPUTIME_ID);

    give_way();
    for (await(&worker->posted); worker->job; await(&worker->posted)) {
        worker->job(worker->argument);

        int64_t used = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        worker->cpu_ns = used - billed;
        billed = used;
        sem_post(&worker->finished);
    }
    return NULL;
}

void worker_init(struct worker *worker, const char *name)
{
    *worker = (struct worker){.name = name};
    sem_init(&worker->posted, 0, 0);
    sem_init(&worker->finished, 0, 0);
}

static bool start(struct worker *worker)
{
    sigset_t all;
    sigset_t before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    worker->started = pthread_create(&worker->thread, NULL, serve, worker) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (worker->started)
        pthread_setname_np(worker->thread, worker->name);
    return worker->started;
}

void worker_stop(struct worker *worker)
{
    if (!worker->started)
        return;
    worker->job = NULL;
    sem_post(&worker->posted);
    pthread_join(worker->thread, NULL);
}

void worker_post(struct worker *worker, void (*job)(void *), void *argument)
{
    worker->job = job;
    worker->argument = argument;
    if (worker->started || start(worker)) {
        sem_post(&worker->posted);
    } else {
        job(argument);
        sem_post(&worker->finished);
    }
}

bool worker_finished(struct worker *worker)
{
    return sem_trywait(&worker->finished) == 0;
}

void worker_wait(struct worker *worker)
{
    await(&worker->finished);
}
