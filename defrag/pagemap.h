/* One byte for each page of a 48-bit address space, zero until set.
 *
 * A leaf is a lazily backed mapping, so the map costs 1/4096 of the memory that it describes, and
 * clearing it gives all of that back at once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    /* The smallest page of any Linux port. A larger one simply takes several bytes. */
    PAGEMAP_PAGE_BITS = 12,
    PAGEMAP_LEAF_BITS = 24,
    PAGEMAP_ROOT_BITS = 48 - PAGEMAP_LEAF_BITS - PAGEMAP_PAGE_BITS,
};

/* All zero is an empty map. */
struct pagemap {
    uint8_t *leaves[1 << PAGEMAP_ROOT_BITS];
};

static inline uint8_t pagemap_get(const struct pagemap *map, uintptr_t address)
{
    uintptr_t page = address >> PAGEMAP_PAGE_BITS;
    const uint8_t *leaf = map->leaves[page >> PAGEMAP_LEAF_BITS];

    return leaf ? leaf[page & ((1 << PAGEMAP_LEAF_BITS) - 1)] : 0;
}

/* Sets the pages that [address, address + bytes) touches. False if memory ran out. */
bool pagemap_set(struct pagemap *map, uintptr_t address, size_t bytes, uint8_t value);

/* Empties the map, and returns how much resident memory it had taken. */
size_t pagemap_clear(struct pagemap *map);
