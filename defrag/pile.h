/* A stack of spare regions of one size class, which takes no memory of its own.
 *
 * Some of the regions serve as crates that list the others, so most are not touched until they
 * are used. Under AddressSanitizer a region is poisoned for as long as it is in the pile. */
#pragma once

#include "defrag/arena.h"

struct crate {
    struct crate *below; /* always full */
    void *regions[];
};

struct pile {
    struct crate *top;
    size_t in_top;
    size_t per_crate;
    size_t count; /* crates included */
    size_t size;
};

static inline struct pile pile_of(size_t size)
{
    return (struct pile){.size = size, .per_crate = (size - sizeof(struct crate)) / sizeof(void *)};
}

__attribute__((no_sanitize_address)) static inline void pile_push(struct pile *pile, void *region)
{
    ASAN_POISON_MEMORY_REGION(region, pile->size);
    pile->count++;
    if (pile->top && pile->in_top < pile->per_crate) {
        pile->top->regions[pile->in_top++] = region;
        return;
    }
    ((struct crate *)region)->below = pile->top;
    pile->top = region;
    pile->in_top = 0;
}

/* The pile must not be empty. */
__attribute__((no_sanitize_address)) static inline void *pile_pop(struct pile *pile)
{
    void *region = pile->top;

    pile->count--;
    if (pile->in_top) {
        region = pile->top->regions[--pile->in_top];
    } else {
        pile->top = pile->top->below;
        pile->in_top = pile->per_crate;
        if (pile->top && pile->top->below) {
            __builtin_prefetch(pile->top->below);
            __builtin_prefetch((char *)pile->top->below + pile->size - 1);
        }
    }
    ASAN_UNPOISON_MEMORY_REGION(region, pile->size);
    return region;
}
