/* Allocations that the server cannot go on without. */
#pragma once

#include "core/base/bytes.h"
#include "defrag/heap.h"

__attribute__((noreturn, cold)) void memory_exhausted(void);

/* Returns its argument, the result of an allocation, or ends the process if that is NULL. */
__attribute__((returns_nonnull)) static inline void *must(void *allocation)
{
    if (!allocation)
        memory_exhausted();
    return allocation;
}

/* Pinned and zeroed. */
__attribute__((returns_nonnull)) void *memory_zeroed(struct heap *heap, size_t size);

/* A pinned copy, with a NUL after its end. Freeing `{NULL, 0}` does nothing. */
struct bytes memory_copy(struct heap *heap, struct bytes bytes);
void memory_free_copy(struct heap *heap, struct bytes copy);
