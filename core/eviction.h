/* Keeps the data within maxmemory.
 *
 * Room is made before a command, from dead keys first. One attempt takes no longer than
 * maxmemory-eviction-tenacity allows. If that is not enough, as after a sharp cut of the limit, the
 * rest is evicted in slices between commands, and a command that adds data first makes up in full
 * for what those before it added, so that large writes cannot outrun the slices. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct eviction {
    int64_t due;       /* of the next slice, or NEVER if eviction is not behind */
    size_t level;      /* the memory that commands must keep to while it is behind, or 0 */
    int64_t over_from; /* since when the limit has been exceeded, or NEVER */
};

struct eviction_stats {
    uint64_t keys;
    uint64_t clients;
    int64_t over_ns; /* of the spells above the limit that have ended */
};

struct server;

/* For a server with a limit. False if the command is `adding` data and must be refused. */
bool eviction_make_room(struct server *server, bool adding);

/* Runs the slice that is due. No command may be under way. */
void eviction_run(struct server *server);

/* Follows a change of the settings. */
void eviction_configure(struct server *server);
