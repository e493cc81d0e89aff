#include "defrag/arena.h"

#include <sys/types.h>

#include "defrag/ctl.h"

bool arena_open(struct arena *arena)
{
    ssize_t never = -1;
    ssize_t at_once = 0;

    return ctl_get(&arena->index, "arenas.create") &&
           ctl_set(&never, "arena.%u.dirty_decay_ms", arena->index) &&
           ctl_set(&at_once, "arena.%u.muzzy_decay_ms", arena->index);
}

void arena_close(struct arena *arena)
{
#ifdef __SANITIZE_ADDRESS__
    /* Its pages would stay poisoned for whoever mapped them next. */
    arena_purge(arena);
#else
    /* Arena 0 is jemalloc's own, so that index means one that never opened. */
    if (arena->index)
        ctl_do("arena.%u.destroy", arena->index);
#endif
}

void arena_purge(const struct arena *arena)
{
    ctl_do("arena.%u.purge", arena->index);
}

size_t arena_retained(const struct arena *arena)
{
    size_t bytes = 0;

    ctl_refresh_stats();
    ctl_get(&bytes, "stats.arenas.%u.retained", arena->index);
    return bytes;
}

struct bin_usage arena_bin_usage(const struct arena *arena, unsigned bin)
{
    struct bin_usage usage = {0};

    ctl_get(&usage.regions, "stats.arenas.%u.bins.%u.curregs", arena->index, bin);
    ctl_get(&usage.slabs, "stats.arenas.%u.bins.%u.curslabs", arena->index, bin);
    ctl_get(&usage.open_slabs, "stats.arenas.%u.bins.%u.nonfull_slabs", arena->index, bin);
    return usage;
}

bool arena_cache_open(int *cache)
{
    unsigned id;

    if (!ctl_get(&id, "tcache.create"))
        return false;
    *cache = MALLOCX_TCACHE(id);
    return true;
}

static unsigned cache_id(int cache)
{
    return (unsigned)((cache - MALLOCX_TCACHE(0)) / (MALLOCX_TCACHE(1) - MALLOCX_TCACHE(0)));
}

void arena_cache_close(int cache)
{
    unsigned id = cache_id(cache);

    if (cache)
        ctl_set(&id, "tcache.destroy");
}

void arena_cache_flush(int cache)
{
    unsigned id = cache_id(cache);

    ctl_set(&id, "tcache.flush");
}
