/* What the buckets and the nodes of a map have in common. For the map's own files.
 *
 * Neither has a header. Their parent knows all about them, and so can weigh them, fetch them whole
 * and have them moved without reading them. The slot that points to a part is
 *
 *     63      48 47                 4 3     0
 *     [  size  |       address       | flags ]      0 if the part is empty */
#pragma once

#include "core/base/memory.h"
#include "core/store/map.h"

enum {
    PART_SIZE_SHIFT = 48,
    /* The bucket may point to texts outside it. */
    PART_HAS_OUTSIDERS = 1,
    /* The part ends in a deadline for each of its members or children. */
    PART_IS_TIMED = 2,
    PART_FLAGS = PART_HAS_OUTSIDERS | PART_IS_TIMED,
};

struct part {
    uint64_t slot;
    uint32_t low;   /* the first position of its range */
    uint32_t count; /* of the members in or below it */
};

static inline char *part_data(uint64_t slot)
{
    return (char *)(uintptr_t)(slot & SLOT_ADDRESS_MASK);
}

static inline size_t part_size(uint64_t slot)
{
    return slot >> PART_SIZE_SHIFT;
}

/* Returns the slot of the part at another size, with its start and flags kept. Resizing 0 makes a
 * part, and resizing to 0 frees one. */
static inline uint64_t part_resize(struct map *map, struct heap *heap, uint64_t slot, size_t size)
{
    size_t before = slot ? heap_class_size(heap, part_size(slot)) : 0;
    size_t after = size ? heap_class_size(heap, size) : 0;
    char *data = part_data(slot);

    map->bytes += after - before;
    if (!size) {
        if (slot)
            heap_free(heap, data, before);
        return 0;
    }
    if (after != before)
        data = must(slot ? heap_resize(heap, data, before, after) : heap_alloc(heap, after));
    return (uint64_t)size << PART_SIZE_SHIFT | (uintptr_t)data | (slot & PART_FLAGS);
}
