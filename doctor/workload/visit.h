/*
 * A run on someone else's server, which is left as it was found.
 *
 * All the run's keys start with a prefix of its own, and visit.lua sees that no command goes beyond
 * it. When the visit ends, or on SIGINT, SIGTERM or SIGHUP, those keys are deleted and the options
 * that were noted get their values back. Begin and end it as a guard requires.
 */
#pragma once

#include "doctor/workload/guard.h"
#include "doctor/workload/target.h"

struct visit {
    struct link *link;
    char prefix[sizeof "snug-run:01234567:"];
    double foreign_keys; /* in all databases, at the start */
    pid_t pid;           /* 0 unless the server is on this machine */

    /* Private. */
    struct target *target;
    struct guard guard;
    pthread_mutex_t lock; /* of the options, and of closing the target */
    struct former_option *options;
};

/* Refuses a server that holds keys, unless they are allowed and safe from eviction. */
bool visit_begin(struct visit *visit, struct target *target, bool allow_keys, struct error *error);

/* Before an option is first changed. */
bool visit_note_option(struct visit *visit, const char *name, const char *value,
                       struct error *error);

/* The error names what may be left behind. */
bool visit_end(struct visit *visit, struct error *error);
