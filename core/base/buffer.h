/* A queue of bytes in pinned memory, which grows at its end and is consumed from its start.
 *
 * It can work in borrowed scratch space for a while, and allocates only if that overflows or some
 * bytes outlast the loan. So a client that keeps up never owns a buffer.
 *
 * When memory runs out the buffer is marked `failed`, and drops all that is added from then on.
 * Adding invalidates pointers into it. `{.heap = heap}` is an empty buffer. */
#pragma once

#include "core/base/bytes.h"
#include "defrag/heap.h"

struct buffer {
    struct heap *heap;
    char *data;
    size_t start;
    size_t end;
    size_t capacity;
    bool borrowed;
    bool failed;
};

static inline size_t buffer_length(const struct buffer *buffer)
{
    return buffer->end - buffer->start;
}

static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
    return (struct bytes){buffer->data ? buffer->data + buffer->start : "", buffer_length(buffer)};
}

/* The memory that it owns. */
static inline size_t buffer_footprint(const struct buffer *buffer)
{
    return buffer->borrowed ? 0 : buffer->capacity;
}

bool buffer_grow(struct buffer *buffer, size_t room);

/* Returns the end, with at least `room` bytes free behind it, or NULL if the buffer has failed.
 * What is written there counts once `end` has been advanced. */
static inline char *buffer_reserve(struct buffer *buffer, size_t room)
{
    if (buffer->capacity - buffer->end <= room && !buffer_grow(buffer, room))
        return NULL;
    return buffer->data + buffer->end;
}

static inline void buffer_append(struct buffer *buffer, const void *data, size_t len)
{
    char *end = buffer_reserve(buffer, len);

    if (end) {
        memcpy(end, data, len);
        buffer->end += len;
    }
}

__attribute__((format(printf, 2, 3))) void buffer_printf(struct buffer *buffer, const char *format,
                                                         ...);

/* `offset` counts from the start. */
void buffer_insert(struct buffer *buffer, size_t offset, struct bytes bytes);
void buffer_truncate(struct buffer *buffer, size_t length);
void buffer_consume(struct buffer *buffer, size_t length);

/* Moves into `scratch`, unless the contents would take more than half of it. */
void buffer_borrow(struct buffer *buffer, char *scratch, size_t capacity);
/* Gives back borrowed space, and all memory if the buffer is empty. */
void buffer_settle(struct buffer *buffer);
void buffer_free(struct buffer *buffer);
