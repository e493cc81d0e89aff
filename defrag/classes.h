/* jemalloc's small size classes, read from the running library.
 *
 * An object of a small class is one region of a slab, and a slab goes back to the kernel only when
 * all its regions are free. Anything larger is an extent of its own and cannot fragment. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    /* Sizes are rounded up to this, so every address has four low bits to spare. */
    CLASS_QUANTUM = 16,
    /* Both leave room for 64 KB pages. */
    CLASS_COUNT_LIMIT = 64,
    CLASS_SIZE_LIMIT = 256 * 1024,
};

struct size_class {
    size_t size;
    size_t regions; /* in one slab */
    size_t slab_bytes;
    /* The shortest run of pages that the regions fill exactly. By default a slab is one block. */
    size_t block_bytes;
    bool packable; /* its slabs hold several regions, in a whole number of blocks */
};

struct classes {
    size_t page;
    size_t largest; /* small size */
    unsigned count;
    struct size_class list[CLASS_COUNT_LIMIT]; /* indexed like jemalloc's bins */
    uint8_t by_quanta[CLASS_SIZE_LIMIT / CLASS_QUANTUM + 1];
};

bool classes_read(struct classes *classes);

/* The class that serves `size`, which is at most `largest`. */
static inline unsigned classes_index(const struct classes *classes, size_t size)
{
    return classes->by_quanta[(size + CLASS_QUANTUM - 1) / CLASS_QUANTUM];
}

static inline size_t class_slabs_needed(const struct size_class *class, size_t objects)
{
    return (objects + class->regions - 1) / class->regions;
}

/* Where the block of `region`, of a packable class, starts. */
uintptr_t classes_block_base(const struct classes *classes, unsigned index, uintptr_t region);
