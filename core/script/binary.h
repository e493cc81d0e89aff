/* Numbers as bytes, for the libraries that pack and unpack them. */
#pragma once

#include <stdint.h>

#include "core/script/interpreter.h"

enum byte_order {
    LOW_FIRST,
    HIGH_FIRST,
};

/* Adds `size` bytes to the interpreter's text. Those beyond the eighth are zero. */
static inline void binary_add(lua_State *lua, uint64_t bits, size_t size, enum byte_order order)
{
    for (size_t i = 0; i < size; i++) {
        size_t place = order == LOW_FIRST ? i : size - 1 - i;

        interpreter_add_text(lua, &(uint8_t){(uint8_t)(place < 8 ? bits >> 8 * place : 0)}, 1);
    }
}

static inline uint64_t binary_read(const char *data, size_t size, enum byte_order order)
{
    uint64_t bits = 0;

    for (size_t i = 0; i < size; i++)
        bits = bits << 8 | (uint8_t)data[order == HIGH_FIRST ? i : size - 1 - i];
    return bits;
}

/* The value of `size` bytes in two's complement. */
static inline double binary_signed(uint64_t bits, size_t size)
{
    size_t spare = size && size < 8 ? 64 - 8 * size : 0;

    return (double)((int64_t)(bits << spare) >> spare);
}

union binary_real {
    float narrow;
    uint32_t narrow_bits;
    double wide;
    uint64_t wide_bits;
};

/* In these `size` is that of a float or of a double. */
static inline uint64_t binary_from_real(double value, size_t size)
{
    return size == sizeof(float) ? (union binary_real){.narrow = (float)value}.narrow_bits
                                 : (union binary_real){.wide = value}.wide_bits;
}

static inline double binary_to_real(uint64_t bits, size_t size)
{
    return size == sizeof(float) ? (union binary_real){.narrow_bits = (uint32_t)bits}.narrow
                                 : (union binary_real){.wide_bits = bits}.wide;
}
