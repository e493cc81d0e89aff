/* The end of the log: a file that grows by whole units, or not at all.
 *
 * A position counts all the bytes that were ever added, whichever file they went to. */
#pragma once

#include "core/base/buffer.h"
#include "defrag/worker.h"

struct appender {
    int fd;        /* or -1, and then what is added is dropped */
    uint64_t size; /* of the file, up to the end of the last write that succeeded */
    struct buffer pending;
    uint64_t added;
    uint64_t written;
    uint64_t synced;

    struct worker syncer;
    bool syncing;
    uint64_t syncing_to;
    /* The errno of a sync in the background. The kernel may have dropped those pages, and would not
     * say so twice, so the file is not to be trusted again. */
    int sync_error;
    int job_error; /* the thread's own, while `syncing` */
};

void appender_init(struct appender *appender, struct heap *heap);
void appender_free(struct appender *appender);

/* Takes over a file, to write at its end. There must be none already. */
void appender_open(struct appender *appender, int fd);
/* Drops what is pending. */
void appender_close(struct appender *appender);

/* False if memory ran out, and then all that was pending is gone. */
bool appender_add(struct appender *appender, struct bytes bytes);

/* Writes what is pending and, if asked, syncs the file. After a failure, with errno set, the file
 * is as it was and the bytes are still pending. */
bool appender_write(struct appender *appender, bool sync);

/* Starts to sync what has been written, unless a sync is under way. */
void appender_start_sync(struct appender *appender);
/* Notes the end of that sync, if it has come. */
void appender_poll(struct appender *appender);
