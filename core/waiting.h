/* Clients that are blocked until a key has something for them, and the keys that now may have.
 * commands/blocking.h serves them. */
#pragma once

#include "core/request.h"
#include "core/roster.h"
#include "core/store/keyspace.h"

/* What one client waits for. */
struct wait {
    struct saved_request *command; /* NULL unless the client is blocked */
    struct ties keys;
    int64_t deadline; /* monotonic, or NEVER */
    enum value_type type;
    bool renewed; /* the command has run again, and still found nothing */
};

struct waiting {
    size_t clients;
    size_t with_deadline;
    struct roster *keys;        /* one for each database */
    STAILQ_HEAD(, topic) ready; /* each with a hold on it */
};

struct server;

/* Notes a key that has changed, if anyone waits for it. */
void waiting_signal(struct server *server, const struct key *key);
/* The same for every key of a database. */
void waiting_signal_all(struct server *server, size_t database);

/* The key that has been ready for longest, or NULL. The caller must topic_release() it. */
struct topic *waiting_take_ready(struct waiting *waiting);

/* Unblocks the client, if it is blocked, and replies nothing. */
void waiting_end(struct server *server, struct client *client);
