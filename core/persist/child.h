/* The one forked child, which sees the data as it was at the fork while the server goes on.
 *
 * The child has no other thread, no descriptors but the standard three and those of its job, and
 * dies with the server. It may allocate pinned memory and write to the log. While it lives,
 * defragmentation is paused, since each move would copy two pages. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum child_purpose {
    CHILD_NONE,
    CHILD_SAVE,
    CHILD_REWRITE, /* of the append-only file */
    CHILD_SYNC,    /* of replicas */
};

enum child_outcome {
    CHILD_SUCCEEDED,
    CHILD_FAILED,
    CHILD_CANCELLED, /* by child_cancel() */
};

struct server;

struct child_job {
    enum child_purpose purpose;
    /* Runs in the child, and logs why if it fails. */
    bool (*run)(struct server *server, void *context);
    /* Runs in the server once the child is gone, and may start another. `server->child` still has
     * the `pid` and `cow_bytes` of the one that ended. */
    void (*done)(struct server *server, void *context, enum child_outcome outcome);
    void *context;
    const int *kept_fds; /* stay open in the child; read only by child_start() */
    size_t kept_count;
};

/* The child writes this and the server reads it, in a page that they share. */
struct child_progress {
    _Atomic uint64_t keys;
    _Atomic size_t cow_bytes;
    _Atomic size_t cow_peak;
    _Atomic int64_t measured; /* when `cow_bytes` was, on CLOCK_MONOTONIC */
};

struct child {
    struct child_job job; /* its purpose is CHILD_NONE while there is no child */
    pid_t pid;
    int64_t started;  /* monotonic */
    size_t keys;      /* at the fork */
    size_t cow_bytes; /* the most that the last child and the server did not share */
    struct child_progress *progress;
    bool is_self;        /* in the child */
    int64_t measure_due; /* in the child */
};

static inline bool child_lives(const struct child *child)
{
    return child->job.purpose != CHILD_NONE;
}

/* No child may live. False, with errno set and the cause logged, if the fork failed: `done` is then
 * not called. */
bool child_start(struct server *server, const struct child_job *job);

/* Calls `done` if the child has ended. The event loop does this on SIGCHLD. */
void child_reap(struct server *server);

/* Kills the child, if there is one, waits for it and calls `done`. */
void child_cancel(struct server *server);

/* For a job to call every thousand keys or so. Does nothing outside the child. */
void child_report(struct server *server, uint64_t keys_done);
