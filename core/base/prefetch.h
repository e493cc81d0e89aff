/* Asking the processor for memory ahead of its use. Any address will do: nothing is read. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    CACHE_LINE = 64
};

static inline void prefetch_bytes(const void *start, size_t size)
{
    uintptr_t end = (uintptr_t)start + size;

    for (uintptr_t line = (uintptr_t)start / CACHE_LINE * CACHE_LINE; line < end;
         line += CACHE_LINE)
        __builtin_prefetch((void *)line);
}
