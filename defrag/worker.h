/* A background thread that runs one job at a time, and knows what each cost.
 *
 * All calls come from one other thread, which sees a job's effects once worker_finished() or
 * worker_wait() has reported its end. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>

struct worker {
    const char *name;
    pthread_t thread;
    bool started;
    sem_t posted;
    sem_t finished;
    void (*job)(void *);
    void *argument;
    int64_t cpu_ns; /* of the last job, waking up included */
};

/* The thread starts with the first job, so a program may still daemonize after this. It takes no
 * signals. `name` is what `top -H` shows. */
void worker_init(struct worker *worker, const char *name);
void worker_stop(struct worker *worker);

/* The end of the last job must have been reported. If no thread can be had, the job runs here. */
void worker_post(struct worker *worker, void (*job)(void *), void *argument);

/* Each job's end is reported once, by one of these. */
bool worker_finished(struct worker *worker);
void worker_wait(struct worker *worker);
