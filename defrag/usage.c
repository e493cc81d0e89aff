#include "defrag/usage.h"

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

struct class_usage heap_class_usage(const struct heap *heap, unsigned index)
{
    const struct size_class *class = &heap->classes.list[index];
    struct bin_usage bin = arena_bin_usage(&heap->movable, index);
    /* What another thread has just freed is not yet off the heap's count. */
    size_t live = heap->live[index] < bin.regions ? heap->live[index] : bin.regions;
    size_t spare = class->packable && live ? bin.slabs - class_slabs_needed(class, live) : 0;

    return (struct class_usage){
        .slabs = bin.slabs,
        .live = live,
        .waste = bin.slabs * class->slab_bytes - live * class->size,
        .reclaimable = spare * class->slab_bytes,
    };
}

size_t heap_reclaimable(const struct heap *heap)
{
    size_t bytes = 0;

    for (unsigned i = 0; i < heap->classes.count; i++)
        if (heap->live[i])
            bytes += heap_class_usage(heap, i).reclaimable;
    return bytes;
}
