/* Unsigned numbers in 7 bits a byte, low bits first. The top bit says that more follow. */
#pragma once

#include "core/base/bytes.h"

static inline size_t varint_size(size_t value)
{
    size_t size = 1;

    for (; value >= 0x80; value >>= 7)
        size++;
    return size;
}

/* Both return the byte after the number. */
static inline char *varint_write(char *at, size_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    return at;
}

static inline const char *varint_read(const char *at, size_t *value)
{
    unsigned char byte = (unsigned char)*at++;

    *value = byte & 0x7f;
    for (unsigned shift = 7; __builtin_expect(byte & 0x80, 0); shift += 7) {
        byte = (unsigned char)*at++;
        *value |= (size_t)(byte & 0x7f) << shift;
    }
    return at;
}

/* The bytes that follow their count. */
static inline struct bytes varint_counted(const char *at)
{
    struct bytes bytes;

    bytes.data = varint_read(at, &bytes.len);
    return bytes;
}
