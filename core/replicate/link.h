/* What the parts of upstream.h share. upstream.c has the socket and the timing, and passes what it
 * reads to the file for the phase: handshake.c, download.c or follow.c. */
#pragma once

#include <netdb.h>

#include "core/apply.h"
#include "core/net/dial.h"
#include "core/net/loop.h"
#include "core/replicate/upstream.h"

enum {
    END_MARK_LENGTH = 40,
    LINK_ERROR_SIZE = 768,
};

struct download {
    struct rdb_position position; /* as the primary announced it */
    int file;                     /* -1 until the snapshot begins */
    int64_t size;                 /* 0 if a mark ends it */
    int64_t received;
    char end_mark[END_MARK_LENGTH];
    struct rdb_load *load;
};

struct upstream {
    struct watch watch; /* its `fd` is -1 while there is no socket */
    struct server *server;
    struct loop *loop;
    struct dial dial;
    char host[NI_MAXHOST];
    int64_t port;

    enum link_phase phase;
    struct buffer input;
    struct reply output;
    size_t step; /* of the handshake */
    struct download download;
    struct applier applier;
    size_t parsed; /* of the input: the part of a transaction that is queued */
    size_t database;
    /* The offset that the log has on disk, or -1; and the next, with the log's position for it. */
    int64_t synced;
    int64_t syncing;
    uint64_t syncing_position;

    bool halted;
    char error[LINK_ERROR_SIZE];
    unsigned failures;     /* since it was last up for long */
    unsigned failed_syncs; /* those that cost the primary a snapshot */
    int64_t retry_at;
    int64_t heard;
    int64_t changed; /* when it went up or down, or NEVER */
};

/* Both close the link, and return false. */
__attribute__((format(printf, 2, 3))) bool link_fail(struct upstream *link, const char *format,
                                                     ...);
__attribute__((format(printf, 2, 3))) bool link_halt(struct upstream *link, const char *format,
                                                     ...);

/* Queues a command for the primary. */
void link_send(struct upstream *link, size_t argc, const struct bytes *argv);
/* Writes what is queued, and watches for what the phase needs. Ends any work on the link. */
void link_flush(struct upstream *link);

/* Takes the next line that is not blank, which lasts until the next read. False if there is none
 * yet, or the link has failed. */
bool link_take_line(struct upstream *link, struct bytes *line);

/* Each `*_read()` takes what it can of the input, and may change the phase. Each `*_end()` frees
 * what its phases hold. */

void handshake_begin(struct upstream *link);
void handshake_read(struct upstream *link);

void download_begin(struct upstream *link, const struct rdb_position *position);
void download_read(struct upstream *link);
void download_end(struct upstream *link);

void follow_begin(struct upstream *link);
void follow_read(struct upstream *link);
void follow_acknowledge(struct upstream *link);
void follow_end(struct upstream *link);
