/* Clients that are blocked until a key has something for them, and the keys that now may have.
 * Those that wait for anything else are *parked*. commands/blocking.h serves both. */
#pragma once

#include "core/request.h"
#include "core/roster.h"
#include "core/store/keyspace.h"

enum wait_reason {
    WAIT_KEY,
    WAIT_REPLICAS,
    WAIT_DISKS,
    WAIT_UNPAUSE,
    WAIT_SHUTDOWN,
    WAIT_REASONS,
};

/* What WAITAOF is for: `local`, which is 0 or 1, logs synced to a position (persist/appender.h),
 * and so many replicas' to an offset. */
struct disk_goal {
    int64_t local;
    uint64_t position;
    int64_t replicas;
    int64_t offset;
};

/* What one client waits for. */
struct wait {
    struct saved_request *command; /* NULL unless the client is blocked */
    enum wait_reason reason;
    struct ties keys;
    int64_t deadline; /* monotonic, or NEVER */
    enum value_type type;
    bool renewed; /* the command has run again, and still found nothing */
    /* WAIT is for so many replicas to reach an offset. */
    int64_t replicas;
    int64_t offset;
    struct disk_goal disks;
    TAILQ_ENTRY(client) link;
};

struct waiting {
    size_t clients;
    size_t with_deadline;
    struct roster *keys;                        /* one for each database */
    STAILQ_HEAD(, topic) ready;                 /* each with a hold on it */
    TAILQ_HEAD(, client) blocked[WAIT_REASONS]; /* longest first */
};

/* The body may unblock that client, and no other. */
#define FOR_EACH_BLOCKED(name, server, reason)                                                     \
    for (struct client * (name) = TAILQ_FIRST(&(server)->waiting.blocked[reason]), *next_;         \
         (name) && (next_ = TAILQ_NEXT(name, wait.link), true); (name) = next_)

struct server;

void waiting_init(struct server *server);

/* Notes a key that has changed, if anyone waits for it. */
void waiting_signal(struct server *server, const struct key *key);
/* The same for every key of a database. */
void waiting_signal_all(struct server *server, size_t database);

/* The key that has been ready for longest, or NULL. The caller must topic_release() it. */
struct topic *waiting_take_ready(struct waiting *waiting);

/* Unblocks the client, if it is blocked, and replies nothing. */
void waiting_end(struct server *server, struct client *client);
/* The same, but its command is the caller's to free. */
struct saved_request *waiting_take_command(struct server *server, struct client *client);
