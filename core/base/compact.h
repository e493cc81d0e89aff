/* Signed integers in 1 to 8 bytes: little-endian, without the bytes that only repeat the sign.
 * The size is stored elsewhere. */
#pragma once

#include <stddef.h>
#include <stdint.h>

static inline size_t compact_size(int64_t value)
{
    return sizeof value - (size_t)__builtin_clrsbll(value) / 8;
}

static inline void compact_write(char *at, int64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        at[i] = (char)((uint64_t)value >> 8 * i);
}

static inline int64_t compact_read(const char *at, size_t size)
{
    uint64_t bits = at[size - 1] & 0x80 ? UINT64_MAX : 0;

    while (size--)
        bits = bits << 8 | (unsigned char)at[size];
    return (int64_t)bits;
}
