/* The append-only file, or *log*: a base that holds the data as it once was, and increments that
 * hold the effects since (propagate.h). aof_manifest.h lists them, aof_load.h reads them, and
 * aof_rewrite.h replaces them.
 *
 * Effects gather in memory during a turn of the event loop, and are written at its end, with one
 * sync for all under `appendfsync always`. Until then no reply leaves. While the log cannot be
 * written, writes are refused, and each tick tries again. */
#pragma once

#include "core/persist/aof_manifest.h"
#include "core/persist/appender.h"

enum aof_state {
    AOF_UNSTARTED, /* until the data has been loaded */
    AOF_OFF,
    AOF_BASELESS, /* any files on disk are of older data, until a rewrite replaces them */
    AOF_ON,
};

struct aof_rewriting {
    bool scheduled;
    int fd;                 /* of the base being written */
    struct aof_part base;   /* and what it will be called */
    struct aof_part sequel; /* the increment that goes on from it */
    int64_t last_seconds;   /* or -1 */
    int64_t retry_due;
    uint64_t count;
    uint64_t failures; /* in a row */
    size_t cow_bytes;
};

struct aof {
    enum aof_state state;
    bool unflushed;
    int error; /* why writes are refused, mostly an errno; or 0 */
    char objection[128];

    struct manifest manifest; /* as it is on disk */
    struct appender appender;
    uint64_t earlier_size; /* of the files before the appender's */
    uint64_t base_size;    /* of all files, at start-up or after the last rewrite */
    int64_t stamped;       /* the second of the last "#TS" line */
    int64_t sync_due;
    uint64_t delayed_syncs;
    struct aof_rewriting rewriting;
};

struct client;
struct server;

void aof_init(struct server *server);
void aof_free(struct server *server);

/* Switches the log on or off, as `appendonly` says. */
void aof_configure(struct server *server);
void aof_tick(struct server *server);

/* For data that no longer follows from the log: if that is on, it starts anew. The old files stay
 * until the new ones are whole. */
void aof_restart(struct server *server);

/* Before `dir` changes: the log ends here, and starts anew there. */
void aof_leave_folder(struct server *server);

/* Before the server stops. False, with the cause logged, if acknowledged writes are not on disk. */
bool aof_finish(struct server *server);

/* The MISCONF error for a write, or NULL if writes are allowed. */
const char *aof_objection(const struct server *server);

/* Whether a restart would find all that was added up to a position of the appender. */
static inline bool aof_has_synced(const struct aof *aof, uint64_t position)
{
    return aof->state == AOF_ON && aof->appender.synced >= position;
}

/* ---- Replies ---- */

/* While this is true nothing may be sent to any client, or to a replica. */
static inline bool aof_withholds(const struct aof *aof)
{
    return aof->unflushed;
}

/* Writes what has gathered. Nothing is withheld afterwards, even if that fails. */
void aof_flush(struct server *server);

/* Follows a command that changed the data. */
void aof_note_write(struct server *server, struct client *client);

/* For a client that is CLIENT_UNCONFIRMED, before its replies are sent: if the log has failed, they
 * become errors. */
void aof_confirm(struct server *server, struct client *client);

/* ---- For aof_load.c and aof_rewrite.c ---- */

/* Appends to `fd` from now on. */
void aof_append_to(struct server *server, int fd);
/* Writes and syncs what has gathered. False if the log has failed. */
bool aof_settle(struct server *server);
/* A rewrite that was to start the log anew has failed, so no write would be kept. */
void aof_note_no_base(struct server *server);
/* The files on disk hold the data. */
void aof_note_whole(struct server *server);

static inline uint64_t aof_size(const struct aof *aof)
{
    return aof->earlier_size + aof->appender.size;
}

/* The memory that its buffers take. */
size_t aof_buffer_bytes(const struct server *server);
