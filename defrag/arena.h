/* A jemalloc arena of our own, and the explicit thread caches used with it.
 *
 * A thread's implicit cache mixes arenas, so nothing here ever uses it. An arena never purges by
 * itself: that would stall whichever free() happened to trigger it. */
#pragma once

#include <jemalloc/jemalloc.h>
#include <stdbool.h>
#include <stddef.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#endif

struct arena {
    unsigned index;
};

/* A cache is named by its mallocx() flag. */
#define ARENA_UNCACHED MALLOCX_TCACHE_NONE

struct bin_usage {
    size_t regions; /* in use, or in a cache */
    size_t slabs;
    size_t open_slabs; /* those with a free region, but for the one that is being filled */
};

bool arena_open(struct arena *arena);
/* Frees whatever is left in the arena. Its caches must be closed first. */
void arena_close(struct arena *arena);
void arena_purge(const struct arena *arena);
/* The address space that it has purged, and can use again. */
size_t arena_retained(const struct arena *arena);
/* As of the last ctl_refresh_stats(). */
struct bin_usage arena_bin_usage(const struct arena *arena, unsigned bin);

bool arena_cache_open(int *cache);
void arena_cache_close(int cache);
/* Any thread may flush a cache that no other is using. */
void arena_cache_flush(int cache);

/* AddressSanitizer does not see mallocx(), so free regions are poisoned here. */
static inline void *arena_alloc(const struct arena *arena, size_t size, int flags)
{
    void *object = mallocx(size, MALLOCX_ARENA(arena->index) | flags);

    if (object)
        ASAN_UNPOISON_MEMORY_REGION(object, size);
    return object;
}

static inline void arena_free(void *object, size_t size, int flags)
{
    ASAN_POISON_MEMORY_REGION(object, size);
    sdallocx(object, size, flags);
}
