/* The lengths and strings of the RDB format, on their way to a descriptor or into a buffer.
 *
 * After a failure it takes all that it is given and does nothing, so callers check only now and
 * then. */
#pragma once

#include "core/base/buffer.h"
#include "core/store/atom.h"

/* Compressing costs many times as much as copying, and the more so when it fails. So after a
 * failure some strings of about that length are not tried, and twice as many after the next. */
struct backoff {
    uint8_t skips;
    uint8_t next_skips;
};

struct rdb_sink {
    struct buffer *out;
    int fd; /* or -1 to leave all in `out` */
    bool compresses;
    int error;         /* errno of the first failure */
    uint64_t checksum; /* of what has been flushed */
    uint64_t unsynced;
    struct backoff backoffs[32]; /* by the logarithm of the length */
};

void sink_bytes(struct rdb_sink *sink, const void *data, size_t length);
void sink_byte(struct rdb_sink *sink, unsigned byte);
/* The low `size` bytes, little-endian. */
void sink_fixed(struct rdb_sink *sink, uint64_t value, size_t size);
void sink_length(struct rdb_sink *sink, uint64_t length);

/* These write a string. */
void sink_text(struct rdb_sink *sink, struct bytes text);
void sink_atom(struct rdb_sink *sink, struct atom atom);

void sink_flush(struct rdb_sink *sink);
