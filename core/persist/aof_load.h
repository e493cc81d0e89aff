/* Reads the log at start-up: the files of the manifest, or the single one from before Redis 7.
 *
 * The first may start with a snapshot, and all the rest is commands (apply.h). Only the very end
 * may be cut short, as a crash leaves it. Anything else that cannot be applied stops the server,
 * with every file left as it was. */
#pragma once

#include <stdbool.h>

struct server;

/* Begins the load, or fails the server. False if the log is off or there is none, so that the data
 * is to come from the dump file. */
bool aof_load(struct server *server);

/* For the event loop to call before each turn. Once the data has been loaded from the dump file, or
 * there is none, it makes the first log, so that no write comes before that is on disk. */
void aof_start(struct server *server);
