#include "defrag/usage.h"

#include "defrag/ctl.h"

struct heap_usage heap_usage(const struct heap *heap)
{
    struct heap_usage usage = {0};

    ctl_refresh_stats();
    if (ctl_get(&usage.allocated, "stats.allocated"))
        usage.allocated -= plan_held_bytes(&heap->plan);
    ctl_get(&usage.active, "stats.active");
    ctl_get(&usage.resident, "stats.resident");
    ctl_get(&usage.metadata, "stats.metadata");
    ctl_get(&usage.muzzy, "stats.arenas.%d.pmuzzy", MALLCTL_ARENAS_ALL);
    ctl_get(&usage.dirty, "stats.arenas.%d.pdirty", MALLCTL_ARENAS_ALL);
    usage.dirty *= heap->classes.page;
    usage.muzzy *= heap->classes.page;
    return usage;
}

size_t heap_reclaimable(const struct heap *heap)
{
    size_t bytes = 0;

    ctl_refresh_stats();
    for (unsigned i = 0; i < heap->classes.count; i++) {
        const struct size_class *class = &heap->classes.list[i];

        if (!class->packable || !heap->live[i])
            continue;

        size_t slabs = arena_bin_usage(&heap->movable, i).slabs;
        size_t needed = class_slabs_needed(class, heap->live[i]);
        if (slabs > needed)
            bytes += (slabs - needed) * class->slab_bytes;
    }
    return bytes;
}
