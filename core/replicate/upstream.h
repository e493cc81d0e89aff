/* A replica's link to its primary: it connects, syncs, applies the stream, and tries again.
 *
 * A snapshot is received whole and loaded apart, so the data changes only if the sync succeeds.
 * What trying again would not mend, a snapshot that cannot be loaded or a command that cannot be
 * applied, *halts* the link: it stays down, with the cause on show, until upstream_restart(). */
#pragma once

#include "core/server.h"

enum link_phase {
    LINK_DOWN,
    LINK_RESOLVING,
    LINK_GREETING,
    LINK_RECEIVING,
    LINK_LOADING,
    LINK_UP,
};

struct link_status {
    const char *host;
    int64_t port;
    enum link_phase phase;
    bool halted;
    const char *error;     /* why it last failed, or empty if it has been up since */
    size_t unapplied;      /* bytes of the stream */
    int64_t snapshot_size; /* or 0 if the primary has not said */
    int64_t snapshot_received;
    /* Monotonic times. */
    int64_t heard;
    int64_t down_since; /* or NEVER if it has not been up */
};

struct loop;

void upstream_init(struct server *server);
void upstream_free(struct server *server);

/* The link works only while it has an event loop. NULL closes it. */
void upstream_set_loop(struct server *server, struct loop *loop);

/* Follows `replicaof`, if that has changed. */
void upstream_configure(struct server *server);
/* Closes the link, lifts a halt, and connects again at once. */
void upstream_restart(struct server *server);

/* Does what is due, and returns when there will be more, or NEVER. */
int64_t upstream_run(struct server *server);
/* Once a second: acknowledges, and closes a link that is silent. */
void upstream_beat(struct server *server);
/* While it is up, the link is a CLIENT_APPLIES client. This serves that when it is woken. */
void upstream_serve(struct server *server);

struct link_status upstream_status(const struct server *server);

/* The database that the stream has selected at the end of the history. */
size_t upstream_database(const struct server *server);
void upstream_select(struct server *server, size_t database);
