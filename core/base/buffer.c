#include "core/base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    SMALLEST_CAPACITY = 128
};

static void release(struct buffer *buffer)
{
    if (!buffer->borrowed)
        heap_free_pinned(buffer->heap, buffer->data, buffer->capacity);
}

static void move_to(struct buffer *buffer, char *data, size_t capacity, bool borrowed)
{
    struct bytes contents = buffer_bytes(buffer);

    memmove(data, contents.data, contents.len);
    if (data != buffer->data)
        release(buffer);
    buffer->data = data;
    buffer->start = 0;
    buffer->end = contents.len;
    buffer->capacity = capacity;
    buffer->borrowed = borrowed;
}

static bool fail(struct buffer *buffer)
{
    buffer_free(buffer);
    buffer->failed = true;
    return false;
}

static bool reallocate(struct buffer *buffer, size_t size)
{
    size_t capacity = heap_class_size(buffer->heap, size);
    bool resizable = !buffer->borrowed && !buffer->start;
    char *data = resizable
                     ? heap_resize_pinned(buffer->heap, buffer->data, buffer->capacity, capacity)
                     : heap_alloc_pinned(buffer->heap, capacity);

    if (!data)
        return fail(buffer);
    if (resizable) {
        buffer->data = data;
        buffer->capacity = capacity;
    } else {
        move_to(buffer, data, capacity, false);
    }
    return true;
}

bool buffer_grow(struct buffer *buffer, size_t room)
{
    size_t length = buffer_length(buffer);

    if (buffer->failed)
        return false;
    /* Sliding down is paid for by the bytes consumed since the last time. */
    if (buffer->start >= length && buffer->capacity - length > room) {
        move_to(buffer, buffer->data, buffer->capacity, buffer->borrowed);
        return true;
    }
    return reallocate(buffer, length + (room > length / 2 ? room : length / 2) + SMALLEST_CAPACITY);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    for (size_t room = 1; buffer_reserve(buffer, room);) {
        size_t available = buffer->capacity - buffer->end;
        va_list args;

        va_start(args, format);
        room = (size_t)vsnprintf(buffer->data + buffer->end, available, format, args);
        va_end(args);
        if (room < available) {
            buffer->end += room;
            return;
        }
    }
}

void buffer_insert(struct buffer *buffer, size_t offset, struct bytes bytes)
{
    if (!buffer_reserve(buffer, bytes.len))
        return;

    char *gap = buffer->data + buffer->start + offset;
    memmove(gap + bytes.len, gap, buffer_length(buffer) - offset);
    memcpy(gap, bytes.data, bytes.len);
    buffer->end += bytes.len;
}

void buffer_truncate(struct buffer *buffer, size_t length)
{
    if (length < buffer_length(buffer))
        buffer->end = buffer->start + length;
}

void buffer_consume(struct buffer *buffer, size_t length)
{
    buffer->start += length;
    if (buffer->start >= buffer->end)
        buffer->start = buffer->end = 0;
}

void buffer_borrow(struct buffer *buffer, char *scratch, size_t capacity)
{
    if (!buffer->failed && buffer_length(buffer) <= capacity / 2)
        move_to(buffer, scratch, capacity, true);
}

void buffer_settle(struct buffer *buffer)
{
    if (!buffer_length(buffer))
        buffer_free(buffer);
    else if (buffer->borrowed)
        reallocate(buffer, buffer_length(buffer));
}

void buffer_free(struct buffer *buffer)
{
    release(buffer);
    *buffer = (struct buffer){.heap = buffer->heap, .failed = buffer->failed};
}
