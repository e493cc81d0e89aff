/* Replaces the log's files with a new base, which a child writes.
 *
 * At the fork the server starts a new increment, which goes on from that base. If the log is on,
 * that is listed at once, so the manifest names all the data at every moment. When the base is
 * whole, a new manifest names just those two, and the other files are deleted. */
#pragma once

#include <stdbool.h>

struct server;

bool aof_is_rewriting(const struct server *server);

/* Both log why they fail, and need that no effects are on their way to the log. The first needs
 * that no child lives; the second, which does the child's work itself, that none is rewriting. */
bool aof_rewrite_start(struct server *server);
bool aof_rewrite_now(struct server *server);

/* For a log that is on, once the data has been replaced with that of a nameless snapshot (file.h):
 * this becomes the base, with no child and no delay. If it cannot, a rewrite is scheduled. */
void aof_rewrite_from(struct server *server, int snapshot);

void aof_rewrite_cancel(struct server *server);

/* Starts a rewrite if one is scheduled, or the log has grown enough. */
void aof_rewrite_tick(struct server *server);
