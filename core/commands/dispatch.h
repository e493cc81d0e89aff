/* From a parsed request to its reply. */
#pragma once

#include "core/server.h"

struct request {
    size_t argc; /* at least 1 */
    const struct bytes *argv;
    struct verb *verb; /* from registry_resolve() */
};

/* Starts fetching the keys of requests that are about to run, so that their cache misses overlap.
 * It is only a hint: each command looks its keys up when it runs. */
void dispatch_prefetch(struct server *server, const struct client *client,
                       const struct request *requests, size_t count);

/* Runs the request, or replies with why it may not run. */
void dispatch(struct server *server, struct client *client, const struct request *request);

bool dispatch_needs_password(const struct server *server, const struct client *client);
