/* The allocator's view of memory. Each call takes fresh statistics, in some tens of microseconds.
 */
#pragma once

#include "defrag/heap.h"

struct heap_usage {
    /* Of the whole process, as jemalloc(3) defines them. The holes that a pass holds are not
     * counted as allocated. */
    size_t allocated;
    size_t active;
    size_t resident;
    size_t metadata;
    size_t dirty;
    size_t muzzy;
};

struct heap_usage heap_usage(const struct heap *heap);

/* Bytes of the slabs that packing the movable objects would empty. Holes that do not add up to a
 * slab are not counted, since no pass can return them. */
size_t heap_reclaimable(const struct heap *heap);
