/* Files that are whole or absent after a crash.
 *
 * What returns false or -1 has set errno. */
#pragma once

#include <sys/types.h>

#include "core/persist/janitor.h"

/* Creates or empties a file, for reading and writing. */
int file_create(const char *path);

/* For a snapshot on its way: in the working folder, or in memory if none can be made there. Only
 * the first kind can be given a name, which it takes from any file that has it. */
int file_create_nameless(void);
bool file_give_name(int fd, const char *path);

/* Marks a file as this process's, until it closes any descriptor of it. False if it is another's.
 */
bool file_claim(int fd);
/* Whether it is another's. `*owner` is 0 for a process in another PID namespace. */
bool file_is_claimed(const char *path, pid_t *owner);

/* In Unix nanoseconds. */
int64_t file_modified(const char *path);

/* Writes all of it. */
bool file_write(int fd, struct bytes bytes);

/* Durably, unless it is there already. */
bool file_make_folder(const char *path);

/* Makes the name `path`, or its absence, durable. */
bool file_sync_folder_of(const char *path);

/* Syncs `fd`, which is open on `temporary`, renames that to `path` and syncs the folder. `fd` stays
 * open, and after a failure `temporary` is the caller's to remove. The file that is replaced hands
 * on its permissions, and goes to the janitor, unless that is NULL, as it must be in a child. */
bool file_commit(int fd, const char *temporary, const char *path, struct janitor *janitor);
