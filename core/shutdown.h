/* What SHUTDOWN, SIGTERM and SIGINT do. */
#pragma once

#include <stdbool.h>

struct shutdown_request {
    bool save;    /* even without save points */
    bool no_save; /* even with them */
    bool force;   /* even if the data cannot be saved */
};

struct server;

/* Puts the data on disk and sets `stopping`. False, with the cause logged, if that failed: the
 * server then goes on, since stopping would lose data. */
bool shutdown_begin(struct server *server, struct shutdown_request request);
