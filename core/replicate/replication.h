/* The server's part in replication, which speaks the protocol of Redis and Valkey.
 *
 * The `replicaof` setting decides the role. A primary writes its effects (propagate.h) to the
 * history; a replica writes there what it has applied of its primary's stream (upstream.h), byte
 * for byte, so offsets agree along a chain. Either feeds its own replicas from there (replicas.h).
 */
#pragma once

#include <sys/queue.h>

#include "core/persist/rdb_format.h"
#include "core/replicate/history.h"

struct replication {
    struct history history;
    int64_t last_write; /* the offset after it: later bytes are only pings and requests */
    bool following;     /* the server is a replica */
    bool may_object;    /* if not, replication_objection() has nothing to say */
    struct upstream *upstream;

    TAILQ_HEAD(, replica) replicas;
    size_t replica_count;
    bool wants_acks;

    /* Monotonic times. */
    int64_t due;      /* of replication_run() */
    int64_t beat_due; /* of the chores of each second */
    int64_t pinged;
    int64_t last_replica_seen;
};

struct replication_stats {
    uint64_t full_syncs;
    uint64_t partial_syncs;
    uint64_t partial_refusals;
    uint64_t bytes_in;
    uint64_t bytes_out;
};

struct server;

void replication_init(struct server *server);
/* The clients have left. */
void replication_free(struct server *server);

/* Makes the settings take effect, a change of role among them. */
void replication_configure(struct server *server);

/* Does what is due. No command may be under way. */
void replication_run(struct server *server);
/* Has that happen before the server next sleeps. */
void replication_hurry(struct server *server);
/* Then a primary also has its replicas acknowledge. */
void replication_ask_for_acks(struct server *server);

/* The error for a command with these flags, or NULL if the role and the links allow it. */
const char *replication_objection(const struct server *server, unsigned flags);

/* Has a primary keep its history, if it does not yet. */
void replication_record(struct server *server);
/* Adds whole units to the history, and wakes the replicas. */
void replication_feed(struct server *server, struct bytes stream);
/* The data no longer follows from the history: the replicas are closed, and need a full sync. */
void replication_forget(struct server *server);

/* Where a snapshot made now would stand. It has no `id` if the stream could not go on from it. */
struct rdb_position replication_position(const struct server *server, bool keeps_expired);
/* At start-up: the data is exactly that of a snapshot at `position`. */
void replication_resume(struct server *server, const struct rdb_position *position);

/* Of the history's memory, the part that only slow replicas need. */
size_t replication_lag_bytes(const struct server *server);
