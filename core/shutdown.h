/* What SHUTDOWN, SIGTERM and SIGINT do. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct shutdown_request {
    bool save;    /* even without save points */
    bool no_save; /* even with them */
    bool force;   /* even if the data cannot be saved */
    bool now;     /* even if replicas are behind */
};

struct shutdown {
    bool waiting; /* for replicas, with writes paused */
    struct shutdown_request request;
    int64_t offset;   /* that they are to reach */
    int64_t deadline; /* monotonic */
};

struct server;

/* Puts the data on disk and sets `stopping`, or first starts `waiting`. False, with the cause
 * logged, if saving failed: the server then goes on, since stopping would lose data. */
bool shutdown_begin(struct server *server, struct shutdown_request request);

/* While it is waiting: ends the wait if the replicas have caught up, or time is up. */
void shutdown_run(struct server *server);
void shutdown_abort(struct server *server);

#define SHUTDOWN_ERROR "ERR Errors trying to SHUTDOWN. Check logs."
