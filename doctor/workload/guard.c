#include "doctor/workload/guard.h"

#include <string.h>

#define DISMISSAL SIGRTMIN

static void *stand(void *argument)
{
    const struct guard *guard = argument;
    int received;
    sigwait(&guard->signals, &received);
    if (received != DISMISSAL) {
        guard->cleanup(guard->context);
        /* Not the dismissal, which may be waiting, and would be the death of the process. */
        sigset_t fatal;
        sigemptyset(&fatal);
        sigaddset(&fatal, received);
        pthread_sigmask(SIG_UNBLOCK, &fatal, NULL);
        raise(received);
    }
    return NULL;
}

void guard_block(struct guard *guard)
{
    static const int fatal[] = {SIGINT, SIGTERM, SIGHUP};
    *guard = (struct guard){0};
    sigemptyset(&guard->signals);
    sigaddset(&guard->signals, DISMISSAL);
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) {
        struct sigaction action;
        if (sigaction(fatal[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&guard->signals, fatal[i]);
    }
    pthread_sigmask(SIG_BLOCK, &guard->signals, &guard->former_mask);
}

bool guard_post(struct guard *guard, void (*cleanup)(void *), void *context, struct error *error)
{
    guard->cleanup = cleanup;
    guard->context = context;
    int cause = pthread_create(&guard->thread, NULL, stand, guard);
    guard->posted = cause == 0;
    return guard->posted || error_set(error, "cannot start a thread: %s", strerror(cause));
}

void guard_dismiss(struct guard *guard)
{
    if (!guard->posted)
        return;
    pthread_kill(guard->thread, DISMISSAL);
    pthread_join(guard->thread, NULL);
    guard->posted = false;
}

void guard_unblock(const struct guard *guard)
{
    pthread_sigmask(SIG_SETMASK, &guard->former_mask, NULL);
}
