/* From a parsed request to its reply. */
#pragma once

#include "core/server.h"

#define OOM_ERROR "OOM command not allowed when used memory > 'maxmemory'."

/* Requests with up to this many arguments in all have their keys fetched. */
enum {
    PREFETCHED_KEYS = 128
};

/* Starts fetching the keys of requests that are about to run, so that their cache misses overlap.
 * It is only a hint: each command looks its keys up when it runs. */
void dispatch_prefetch(struct server *server, const struct client *client,
                       const struct request *requests, size_t count);

/* Runs or queues the request, or replies with why it may not run, and then serves the blocked
 * clients that it has helped. It is timed from the latest reading of the server's stopwatch. */
void dispatch(struct server *server, struct client *client, const struct request *request);

/* Runs a command that has been admitted already: a transaction's, a stream's or a script's. */
void dispatch_queued(struct server *server, struct client *client, const struct request *request);

/* The error that the disk or the server's role has for a command with these flags, or NULL. */
const char *dispatch_objection(struct server *server, unsigned flags);

/* Replies with the error, and counts the request as rejected. */
void dispatch_refuse(struct server *server, struct client *client, const struct request *request,
                     const char *error);

/* Runs the command of a blocked client once more. */
void dispatch_again(struct server *server, struct client *client);

/* Counts a command whose reply is complete. */
void dispatch_count(struct server *server, struct client *client, struct verb *verb);

bool dispatch_needs_password(const struct server *server, const struct client *client);
