/* The allocator's view of memory. Its statistics are a snapshot, which takes some tens of
 * microseconds: heap_usage() and ctl_refresh_stats() take one, and the rest read the latest. */
#pragma once

#include "defrag/ctl.h"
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

/* The movable objects of one size class. Holes that a pass or a cache holds are not live. */
struct class_usage {
    size_t slabs;
    size_t live;
    size_t waste;       /* bytes of holes */
    size_t reclaimable; /* see below */
};

struct class_usage heap_class_usage(const struct heap *heap, unsigned index);

/* Bytes of the slabs that packing the movable objects would empty. Holes that do not add up to a
 * slab are not counted, since no pass can return them. */
size_t heap_reclaimable(const struct heap *heap);
