/* The clients that are replicas of this server.
 *
 * For a full sync the child writes one snapshot to a nameless file, for all the replicas that are
 * waiting and read the same dialect. Each is sent the file at its own pace, so a slow one keeps
 * neither the child alive nor the others waiting. Then it reads the history from the offset of the
 * fork. */
#pragma once

#include <sys/types.h>

#include "core/server.h"

enum replica_phase {
    REPLICA_GREETING, /* it has not asked to sync, and is an ordinary client */
    REPLICA_QUEUED,   /* for the next child */
    REPLICA_FORKED,
    REPLICA_RECEIVING,
    REPLICA_ONLINE,
};

struct replica {
    struct client *client;
    enum replica_phase phase;

    /* What it has said of itself. */
    struct bytes host; /* a pinned copy */
    int64_t port;
    bool is_valkey;
    bool takes_new_id; /* "psync2" */
    bool wants_snapshot_only;
    bool is_plain; /* it sent SYNC: it knows no offsets, and acknowledges nothing */

    /* Its output, in this order. */
    struct buffer preface;
    int snapshot; /* a descriptor, or -1 */
    off_t snapshot_sent;
    off_t snapshot_size;
    int64_t offset;

    bool has_acked;
    int64_t acked;
    int64_t synced; /* how far its own log is on disk, if `has_log` */
    bool has_log;
    int64_t acked_at; /* monotonic */
    TAILQ_ENTRY(replica) link;
};

#define FOR_EACH_REPLICA(name, server)                                                             \
    for (struct replica * (name) = TAILQ_FIRST(&(server)->replication.replicas); (name);           \
         (name) = TAILQ_NEXT(name, link))

/* Made at the first call, and freed by replica_leave(). */
struct replica *replica_of(struct server *server, struct client *client);
void replica_leave(struct server *server, struct client *client);

/* Makes it a replica that goes on from `offset` in the stream `id`, or else gets a full sync. From
 * then on the replies to its commands are discarded. */
void replica_attach(struct server *server, struct replica *replica, struct bytes id,
                    int64_t offset);

static inline bool replica_is_listed(const struct replica *replica)
{
    return replica->client->fate == CLIENT_OPEN;
}

/* The bytes of the history that it has yet to be sent. */
size_t replica_lag(const struct server *server, const struct replica *replica);
bool replica_has_output(const struct server *server, const struct replica *replica);
/* Writes to its socket, which does not block, until that is full or `limit` is passed. False if it
 * is broken. */
bool replica_transmit(struct server *server, struct replica *replica, size_t limit);

/* ---- All of them ---- */

void replicas_wake(struct server *server);
void replicas_drop_all(struct server *server);

/* The earliest offset that any has yet to be sent, or INT64_MAX. */
int64_t replicas_first_needed(const struct server *server);

int64_t replicas_count_online(const struct server *server);
/* How many of those have acknowledged `offset`; and how many anything, within min-replicas-max-lag.
 */
int64_t replicas_count_at(const struct server *server, int64_t offset);
int64_t replicas_count_good(const struct server *server);
/* How many have synced their logs up to `offset`. */
int64_t replicas_count_synced(const struct server *server, int64_t offset);

static inline bool replicas_are_required(const struct server *server)
{
    return server->config.replication.min_replicas && server->config.replication.max_lag;
}

/* Once a second: keeps those that wait from timing out, and closes those that are silent. */
void replicas_beat(struct server *server);

/* Forks for those that are queued, if it can. Returns when to try again, or NEVER. */
int64_t replicas_start_sync(struct server *server);
