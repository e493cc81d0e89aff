/* Writes the data as an RDB snapshot, or one value as the payload of DUMP.
 *
 * The format is version 10, which every Redis from 7.0 and every Valkey reads. That cannot hold the
 * deadlines of fields, so data that has any is written in a dialect that can. */
#pragma once

#include "core/base/buffer.h"
#include "core/persist/rdb_format.h"
#include "core/store/entry.h"

struct rdb_choices {
    enum rdb_dialect dialect;
    bool keep_expired; /* keys and fields whose deadlines are before the server's `now_ms` */
    bool aof_base;
    struct rdb_position position; /* left out if it has no `id` */
};

struct server;

/* To a file, in the server or its child. Does not sync. Follows `rdbcompression`
 * and `rdbchecksum`. False, with errno set, if a write failed. */
bool rdb_write(struct server *server, int fd, const struct rdb_choices *choices);

/* Appends to `out`, in the dialect of `rdb-dialect`. */
void rdb_write_payload(struct server *server, const struct entry *entry, struct buffer *out);
