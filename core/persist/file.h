/* Files that are whole or absent after a crash, and getting rid of large ones without a stall.
 *
 * What returns false or -1 has set errno. */
#pragma once

#include "core/base/buffer.h"
#include "defrag/worker.h"

/* Creates or empties a file, for reading and writing. */
int file_create(const char *path);

/* Writes all of it. On a descriptor that does not block it waits, `timeout_ms` at most at a time,
 * or for ever if that is 0. */
bool file_write(int fd, struct bytes bytes, int timeout_ms);

/* Durably, unless it is there already. */
bool file_make_folder(const char *path);

/* Makes the name `path`, or its absence, durable. */
bool file_sync_folder_of(const char *path);

/* Closing the last descriptor of a deleted file frees its blocks, which can take seconds. The
 * janitor does that on a thread of its own. */
struct janitor {
    struct worker worker;
    struct buffer waiting;
    struct buffer taken; /* by the thread */
};

void janitor_init(struct janitor *janitor, struct heap *heap);
/* Waits for what is pending. */
void janitor_free(struct janitor *janitor);
/* Gives the thread what has been waiting. The server does this at each tick. */
void janitor_poll(struct janitor *janitor);

/* Takes over the descriptor. */
void janitor_close(struct janitor *janitor, int fd);
void janitor_sync_and_close(struct janitor *janitor, int fd);
/* The name is gone when this returns. */
bool janitor_unlink(struct janitor *janitor, const char *path);

/* Syncs `fd`, which is open on `temporary`, renames that to `path` and syncs the folder. `fd` stays
 * open, and after a failure `temporary` is the caller's to remove. The file that is replaced goes
 * to the janitor, unless that is NULL, as it must be in a child. */
bool file_commit(int fd, const char *temporary, const char *path, struct janitor *janitor);
