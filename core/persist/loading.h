/* The state of a server that is reading its data: at start-up, or from its primary.
 *
 * A load is a series of steps. The event loop runs one before each of its turns, so INFO, CONFIG,
 * SHUTDOWN and signals are served all along, and a load of one step is never seen. Commands on data
 * get -LOADING, and nothing expires, is evicted, is moved or is saved. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    LOAD_STEP_BYTES = 2 << 20
};

enum load_result {
    LOAD_MORE,
    LOAD_DONE,
    LOAD_FAILED,
    LOAD_CANCELLED, /* by loading_cancel(), which a shutdown calls; never from a step */
};

struct server;

struct load_job {
    /* No command is under way, so it may run some with dispatch_queued(). */
    enum load_result (*step)(struct server *server, void *context);
    /* The server has stopped loading by then. To stop a server that cannot do without the data, it
     * calls server_fail(). */
    void (*done)(struct server *server, void *context, enum load_result result);
    void *context;
    uint64_t total_bytes; /* or 0 if unknown */
};

struct loading {
    bool active;
    struct load_job job;
    uint64_t loaded_bytes; /* for INFO: steps add to it */
    int64_t started_ms;    /* Unix */
    /* Of the last snapshot that was committed. */
    uint64_t keys_loaded;
    uint64_t keys_expired;
    int64_t writer_memory; /* what the server that wrote it used, or 0 */
};

/* No load may be active. Runs no step yet, so it may be called from anywhere. */
void loading_start(struct server *server, const struct load_job *job);

/* Runs one step, if a load is active. */
void loading_run(struct server *server);
void loading_cancel(struct server *server);

struct call;

/* Whether the command may run during a load. If not, it has been given -LOADING. */
bool loading_admits(struct call *call);
