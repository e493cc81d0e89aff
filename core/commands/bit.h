/* Strings as arrays of bits. Bit 0 is the most significant of the first byte. */
#pragma once

#include "core/commands/call.h"

/* Bits past the end are 0. */
static inline bool bit_at(struct bytes bytes, uint64_t offset)
{
    return offset / 8 < bytes.len && (unsigned char)bytes.data[offset / 8] & 0x80 >> offset % 8;
}

static inline void bit_put(char *bytes, uint64_t offset, bool bit)
{
    int mask = 0x80 >> offset % 8;

    bytes[offset / 8] = (char)(bit ? bytes[offset / 8] | mask : bytes[offset / 8] & ~mask);
}

/* With a `width` other than 0, "#n" is the offset of the nth field that wide. */
bool bit_parse_offset(struct call *call, struct bytes argument, unsigned width, uint64_t *offset);
