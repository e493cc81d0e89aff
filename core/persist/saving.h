/* The dump file: saving it now, in the background and at the save points, and loading it. */
#pragma once

#include "core/persist/rdb_write.h"

struct saving {
    uint64_t saved_changes;  /* the server's `changes` that the file holds */
    uint64_t forked_changes; /* and that the child's will */
    int64_t saved_ms;        /* Unix; the start counts as a save */
    int64_t saved_at;        /* the same, monotonic */
    int64_t tried_at;        /* the last fork */
    int64_t last_seconds;    /* that a background save took, or -1 */
    size_t cow_bytes;
    uint64_t saves;
    bool failed;    /* the last background save, and none has succeeded since */
    bool scheduled; /* for when there is no child */

    struct rdb_load *load; /* of the file, while it is being read */
    int load_fd;
};

void saving_init(struct server *server);

/* How this server writes its own files. */
struct rdb_choices saving_choices(const struct server *server);

/* Both log why they fail. The first cancels a background save. For the second no child may live. */
bool saving_save(struct server *server);
bool saving_start(struct server *server);

/* Starts a background save if one is scheduled, or a save point has been reached. */
void saving_tick(struct server *server);

/* After FLUSHALL: a save under way is cancelled, and with save points the file is emptied too. */
void saving_note_flush(struct server *server);

/* Once the data has been replaced with that of a nameless snapshot (file.h): with save points, this
 * becomes the dump file. If it cannot, a save is scheduled. */
void saving_adopt(struct server *server, int snapshot);

/* The MISCONF error for a write, or NULL if writes are allowed. */
const char *saving_objection(const struct server *server);

/* At start-up: begins to load the file, if there is one. The server fails if it cannot be loaded.
 */
void saving_load(struct server *server);

/* Replaces the data with the file's, in one go. False, with the cause logged, if the data is as it
 * was. */
bool saving_reload(struct server *server);
