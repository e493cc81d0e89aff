/* The servers that are being watched, live or from a recording. The screen and the plain lines both
 * read their nodes from here. Only watch_connect() ever waits for a server. */
#pragma once

#include "doctor/file/recorder.h"
#include "tui/watch/feed.h"
#include "tui/watch/playback.h"

struct watch {
    struct node *nodes;
    size_t count;
    struct closeup *closeup; /* of the node in focus */
    size_t focus;

    double interval;
    bool replaying;
    struct playback playback;
    struct recorder *recorder; /* or NULL; the watch closes it */

    /* Readable when there is news; -1 for a replay. */
    int bell;
    /* The server's answer to the last command, until the reader empties it. */
    char answer[ANSWER_SIZE];
    bool refused;

    bool clustered; /* then more nodes may come, and those here may move, at any update */

    /* Private to this folder. */
    struct feed **feeds; /* these two are NULL for a replay */
    struct member *members;
    unsigned wants;
    struct address origin; /* of the cluster: the server that was named, and its index */
    size_t named;
    int64_t listed_at;
};

/* One of the servers must answer now. With `spread`, a lone cluster node brings in its cluster.
 * Whether these succeed or fail, the watch must be closed. */
bool watch_connect(struct watch *watch, const struct address *addresses, size_t count, bool spread,
                   double interval, struct error *error);
bool watch_replay(struct watch *watch, const char *path, struct error *error);
void watch_close(struct watch *watch);

/* Brings the news into the nodes. If a snapshot cannot be recorded, the recording ends, and this
 * fails once; the watch goes on. Not for a replay. */
bool watch_update(struct watch *watch, struct error *error);

/* What a view wants is gathered from one node only. */
void watch_focus(struct watch *watch, size_t node, unsigned wants);
void watch_set_interval(struct watch *watch, double interval);
/* To the node in focus, as feed_send(). */
bool watch_send(struct watch *watch, const char *command);
