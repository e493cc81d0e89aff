/* A thread that visits one server at each interval, and connects again whenever it must.
 *
 * None of these functions waits for the server. The thread leaves its latest news in a box, and
 * rings a bell; news that nobody has fetched is replaced. */
#pragma once

#include "doctor/collect/cluster.h"
#include "tui/watch/closeup.h"
#include "tui/watch/node.h"

enum {
    COMMAND_SIZE = 160,
    ANSWER_SIZE = COMMAND_SIZE + 512,
};

struct feed;

struct news {
    bool figures; /* the snapshot is new */
    bool round;   /* an interval has passed, with those figures or with trouble */
    char trouble[TROUBLE_SIZE];
    char answer[ANSWER_SIZE]; /* a command and what came of it, escaped; or empty */
    bool refused;
    struct cluster cluster; /* if it was wanted; the reader frees it */
};

/* `bell` is an eventfd. The feed takes over `link`, even if it fails; that may be NULL. */
struct feed *feed_start(const struct address *address, struct link *link, double interval, int bell,
                        struct error *error);
/* Ends the threads side by side. One that is stuck on its server is left to end by itself. */
void feeds_stop(struct feed **feeds, size_t count);

void feed_set_interval(struct feed *feed, double interval);
void feed_set_wants(struct feed *feed, unsigned wants);
/* Has the server list its cluster, once, on the next visit. */
void feed_want_cluster(struct feed *feed);
/* Sends words that spaces part, at once or not at all: never after connecting again. Returns false
 * if the last command has yet to go. */
bool feed_send(struct feed *feed, const char *command);

/* Empties the box. A server that is slow to answer is trouble too. `closeup` may be NULL. */
struct news feed_fetch(struct feed *feed, struct snapshot *snapshot, struct closeup *closeup);
