#include "core/persist/rdb_sink.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <lzf.h>

#include "core/persist/file.h"
#include "core/persist/rdb_format.h"

enum {
    /* Small enough to be still in the cache when it is summed and written. */
    FLUSH_SIZE = 128 * 1024,
    WRITEBACK_SIZE = 8 << 20,
    SHORTEST_COMPRESSED = 32,
    LONGEST_SKIPPED = 64 * 1024,
    SKIP_LIMIT = 63,
};

static void emit(struct rdb_sink *sink, struct bytes bytes)
{
    if (sink->error)
        return;
    sink->checksum = rdb_checksum(sink->checksum, bytes.data, bytes.len);
    if (!file_write(sink->fd, bytes))
        sink->error = errno;
    /* The disk works while we do, and the final sync finds little left. Not a file: no effect. */
    sink->unsynced += bytes.len;
    if (sink->unsynced >= WRITEBACK_SIZE) {
        sync_file_range(sink->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
        sink->unsynced = 0;
    }
}

void sink_flush(struct rdb_sink *sink)
{
    if (sink->out->failed && !sink->error)
        sink->error = ENOMEM;
    emit(sink, buffer_bytes(sink->out));
    sink->out->end = sink->out->start;
}

void sink_bytes(struct rdb_sink *sink, const void *data, size_t length)
{
    if (sink->fd >= 0 && buffer_length(sink->out) + length >= FLUSH_SIZE) {
        sink_flush(sink);
        if (length >= FLUSH_SIZE) {
            emit(sink, (struct bytes){data, length});
            return;
        }
    }
    buffer_append(sink->out, data, length);
}

void sink_fixed(struct rdb_sink *sink, uint64_t value, size_t size)
{
    if (sink->fd >= 0 && buffer_length(sink->out) >= FLUSH_SIZE)
        sink_flush(sink);

    char *end = buffer_reserve(sink->out, sizeof value);
    if (end) {
        memcpy(end, &(uint64_t){htole64(value)}, sizeof value);
        sink->out->end += size;
    }
}

void sink_byte(struct rdb_sink *sink, unsigned byte)
{
    sink_fixed(sink, byte, 1);
}

void sink_length(struct rdb_sink *sink, uint64_t length)
{
    if (length < 1 << 6) {
        sink_fixed(sink, length, 1);
    } else if (length < 1 << 14) {
        sink_fixed(sink, RDB_LENGTH_14 | length >> 8 | length << 8, 2);
    } else if (length <= UINT32_MAX) {
        sink_fixed(sink, RDB_LENGTH_32 | __builtin_bswap64(length) >> 24, 5);
    } else {
        sink_byte(sink, RDB_LENGTH_64);
        sink_fixed(sink, __builtin_bswap64(length), 8);
    }
}

/* False, with nothing written, unless it saves an eighth. */
static bool put_compressed(struct rdb_sink *sink, struct bytes text)
{
    size_t most = text.len - text.len / 8;
    char scratch[16 * 1024];
    struct buffer packed = {.heap = sink->out->heap};

    buffer_borrow(&packed, scratch, sizeof scratch);

    char *room = buffer_reserve(&packed, most);
    size_t size = room ? lzf_compress(text.data, (unsigned)text.len, room, (unsigned)most) : 0;
    if (size) {
        sink_byte(sink, RDB_STRING_LZF);
        sink_length(sink, size);
        sink_length(sink, text.len);
        sink_bytes(sink, room, size);
    }
    buffer_free(&packed);
    return size;
}

static bool try_compressing(struct rdb_sink *sink, struct bytes text)
{
    struct backoff *backoff = &sink->backoffs[63 - __builtin_clzll(text.len)];

    if (backoff->skips && text.len < LONGEST_SKIPPED) {
        backoff->skips--;
        return false;
    }
    if (put_compressed(sink, text)) {
        *backoff = (struct backoff){0};
        return true;
    }
    backoff->skips = backoff->next_skips;
    backoff->next_skips = (2 * backoff->next_skips + 1) & SKIP_LIMIT;
    return false;
}

void sink_text(struct rdb_sink *sink, struct bytes text)
{
    if (text.len >= SHORTEST_COMPRESSED && text.len <= INT32_MAX && sink->compresses &&
        try_compressing(sink, text))
        return;
    sink_length(sink, text.len);
    sink_bytes(sink, text.data, text.len);
}

void sink_atom(struct rdb_sink *sink, struct atom atom)
{
    uint64_t bits = (uint64_t)atom.integer << 8;
    char room[INTEGER_TEXT_SIZE];

    if (atom.text || atom.integer != (int32_t)atom.integer)
        sink_text(sink, atom_bytes(atom, room));
    else if (atom.integer == (int8_t)atom.integer)
        sink_fixed(sink, RDB_STRING_INT8 | bits, 2);
    else if (atom.integer == (int16_t)atom.integer)
        sink_fixed(sink, RDB_STRING_INT16 | bits, 3);
    else
        sink_fixed(sink, RDB_STRING_INT32 | bits, 5);
}
