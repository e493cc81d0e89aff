/* Finds the log that an earlier server left, and carries it on once it has been loaded. Both log
 * why they fail. */
#pragma once

#include <stdbool.h>

enum aof_finding {
    AOF_ABSENT, /* or outdated, and older than the dump file */
    AOF_LISTED, /* by a manifest */
    AOF_SINGLE, /* one file beside the folder, which the server's manifest now lists as its base */
    AOF_UNUSABLE,
};

struct server;

/* Fills the server's manifest. Changes no file. */
enum aof_finding aof_find(struct server *server);

/* Moves a single file into the folder, and opens the last increment or makes one. */
bool aof_adopt(struct server *server, bool single);

/* As the log is switched on: one that is in the folder may be from long ago, so until it has been
 * replaced, aof_find() prefers a dump file that is newer. */
void aof_mark_outdated(struct server *server);
