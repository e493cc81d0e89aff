/*
 * Has a cleanup run before SIGINT, SIGTERM or SIGHUP takes effect. It runs on a thread and not in
 * a handler, so it may call anything, and works wherever the script is stuck.
 *
 * Use a guard from the main thread, while there is no other: block, post, dismiss, unblock.
 */
#pragma once

#include <pthread.h>
#include <signal.h>

#include "doctor/error.h"

/* Private. */
struct guard {
    sigset_t signals, former_mask;
    pthread_t thread;
    bool posted;
    void (*cleanup)(void *context);
    void *context;
};

/* From here on the signals wait. One that is ignored stays so. */
void guard_block(struct guard *guard);
bool guard_post(struct guard *guard, void (*cleanup)(void *), void *context, struct error *error);

/* Does not return if the cleanup has begun. Accepts a guard that was never posted. */
void guard_dismiss(struct guard *guard);
void guard_unblock(const struct guard *guard);
