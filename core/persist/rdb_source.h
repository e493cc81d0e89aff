/* The lengths and strings of the RDB format, read from a descriptor or from memory.
 *
 * No length is believed until its bytes have come. What returns false has set `error`. Bytes and
 * atoms that come out are valid until the next read. */
#pragma once

#include "core/base/buffer.h"
#include "core/store/atom.h"

struct rdb_source {
    const char *next;
    const char *end;
    const char *error;

    int fd;               /* -1 for memory */
    uint64_t size;        /* of all the input, or UINT64_MAX if that is unknown */
    struct buffer window; /* holds `next` */
    uint64_t passed;      /* bytes before the window */
    uint64_t checksum;    /* of those */
    struct buffer inflated;
};

void source_open_file(struct rdb_source *source, struct heap *heap, int fd);
void source_open_memory(struct rdb_source *source, struct heap *heap, struct bytes bytes);
void source_close(struct rdb_source *source);

/* Of a file: how much has been read, and the checksum of that. */
uint64_t source_offset(const struct rdb_source *source);
uint64_t source_checksum(const struct rdb_source *source);

static inline bool source_fail(struct rdb_source *source, const char *error)
{
    source->error = error;
    return false;
}

bool source_refill(struct rdb_source *source, uint64_t length);

static inline bool source_bytes(struct rdb_source *source, uint64_t length, struct bytes *bytes)
{
    if (length > (size_t)(source->end - source->next) && !source_refill(source, length))
        return false;
    *bytes = (struct bytes){source->next, length};
    source->next += length;
    return true;
}

/* Unsigned and little-endian, in 1 to 8 bytes. */
bool source_fixed(struct rdb_source *source, size_t size, uint64_t *value);
bool source_length(struct rdb_source *source, uint64_t *length);

/* These read a string. An integer is spelled out in `room`. */
bool source_atom(struct rdb_source *source, struct atom *atom);
bool source_text(struct rdb_source *source, char room[static INTEGER_TEXT_SIZE],
                 struct bytes *text);

/* Copies the text to `keeper`, in place of what that held, so that it outlasts the next read. */
bool source_keep(struct rdb_source *source, struct buffer *keeper, struct bytes *text);
