#include "defrag/plan.h"

#include "defrag/ctl.h"

/* Rough costs in nanoseconds. Only their ratios matter. */
enum {
    COST_MOVE = 120,
    COST_PLUG = 50,
    COST_LONE_PURGE = 2000,
    BYTES_COPIED_PER_NS = 6,
};

enum {
    REGIONS_PER_STEP = 32
};

/* An empty cache takes a fixed number of regions at a time. In a new arena, that is all there is.
 */
static void measure_batches(struct plan *plan, int cache)
{
    for (unsigned i = 0; i < plan->classes->count; i++) {
        size_t size = plan->classes->list[i].size;
        void *probe = arena_alloc(plan->arena, size, cache);

        if (probe)
            arena_free(probe, size, cache);
    }
    ctl_refresh_stats();
    for (unsigned i = 0; i < plan->classes->count; i++)
        plan->batches[i] = arena_bin_usage(plan->arena, i).regions;
    arena_cache_flush(cache);
}

bool plan_open(struct plan *plan, const struct classes *classes, const struct arena *arena,
               const size_t *live, int cache)
{
    plan->classes = classes;
    plan->arena = arena;
    plan->live = live;
    measure_batches(plan, cache);
    return census_open(&plan->census, classes);
}

static size_t less(size_t from, size_t amount)
{
    return from > amount ? from - amount : 0;
}

/* The statistics leave the slab that is being filled out of the open ones, full or not. After one
 * allocation and its free we know that it is not. */
static void open_current_slabs(const struct plan *plan)
{
    for (unsigned i = 0; i < plan->classes->count; i++) {
        size_t size = plan->classes->list[i].size;
        void *probe = plan->live[i] ? arena_alloc(plan->arena, size, ARENA_UNCACHED) : NULL;

        if (probe)
            arena_free(probe, size, ARENA_UNCACHED);
    }
}

size_t plan_begin(struct plan *plan)
{
    size_t bytes = 0;

    open_current_slabs(plan);
    ctl_refresh_stats();
    plan->choosing = 0;
    for (unsigned i = 0; i < plan->classes->count; i++) {
        const struct size_class *class = &plan->classes->list[i];

        plan->by_class[i] = (struct class_plan){0};
        if (!class->packable || !plan->live[i])
            continue;

        struct bin_usage bin = arena_bin_usage(plan->arena, i);
        size_t spare = less(bin.slabs, class_slabs_needed(class, plan->live[i]));
        if (!spare)
            continue;

        size_t full = less(bin.slabs, bin.open_slabs + 1);
        plan->by_class[i] = (struct class_plan){
            .steered = true,
            .holes = pile_of(class->size),
            .slabs_before = bin.slabs,
            .keepers = full,
            .open_slabs = bin.slabs - full,
            .open_objects = less(plan->live[i], full * class->regions),
        };
        bytes += spare * class->slab_bytes;
    }
    return bytes;
}

static size_t keepers_wanted(const struct plan *plan, unsigned index)
{
    size_t needed = class_slabs_needed(&plan->classes->list[index], plan->live[index]);

    return less(needed, plan->by_class[index].keepers);
}

/* Passing over a sparse slab lets a typical one stay instead, which saves moving the difference.
 * It costs a plug for each hole, and a purge that cannot be joined to its neighbours'. */
static bool worth_plugging(const struct plan *plan, unsigned index, size_t holes)
{
    const struct size_class *class = &plan->classes->list[index];
    const struct class_plan *state = &plan->by_class[index];

    if (state->open_slabs <= keepers_wanted(plan, index))
        return false;

    size_t saved_moves = less(state->open_objects / state->open_slabs, class->regions - holes);
    return saved_moves * (COST_MOVE + class->size / BYTES_COPIED_PER_NS) >
           holes * COST_PLUG + COST_LONE_PURGE;
}

static enum fate judge_offer(struct plan *plan, const struct slab *slab, bool may_plug)
{
    struct class_plan *state = &plan->by_class[slab->class];
    size_t objects = plan->classes->list[slab->class].regions - slab->holes;

    /* A free in a plugged slab puts it on offer again, looking full. */
    if (slab->class == plan->choosing && census_fate(&plan->census, slab->base) == FATE_PLUGGED)
        return FATE_PLUGGED;

    bool plug = may_plug && worth_plugging(plan, slab->class, slab->holes);
    state->open_slabs = less(state->open_slabs, 1);
    state->open_objects = less(state->open_objects, objects);
    state->keepers += !plug;
    return plug ? FATE_PLUGGED : FATE_KEEPER;
}

/* A cache takes holes three times as fast, but only whole batches may go through it: the rest of
 * one would come from the slabs behind. */
static void take_holes(struct plan *plan, const struct slab *slab, struct pile *pile, int cache)
{
    size_t batch = plan->batches[slab->class];
    size_t count = slab->holes - 1;
    size_t cached = batch ? count - count % batch : 0;

    for (size_t i = 0; i < count; i++) {
        void *hole = arena_alloc(plan->arena, pile->size, i < cached ? cache : ARENA_UNCACHED);

        if ((uintptr_t)hole - slab->base < slab->bytes)
            pile_push(pile, hole);
        else if (hole) /* see census_query_latest() */
            arena_free(hole, pile->size, ARENA_UNCACHED);
    }
}

/* Takes all the holes of the next slab that jemalloc offers. False if memory ran out. */
static bool take_slab(struct plan *plan, unsigned index, bool may_plug, int cache)
{
    size_t size = plan->classes->list[index].size;
    void *first = arena_alloc(plan->arena, size, ARENA_UNCACHED);

    if (!first)
        return false;

    struct slab slab = census_query_latest(&plan->census, index, first);
    slab.holes++;

    enum fate fate = judge_offer(plan, &slab, may_plug);
    struct pile *pile = fate == FATE_KEEPER ? &plan->by_class[index].holes : &plan->plugs;
    if (!pile->count)
        *pile = pile_of(size);
    census_mark(&plan->census, &slab, fate);
    pile_push(pile, first);
    take_holes(plan, &slab, pile, cache);
    return true;
}

static bool give_back_some(struct pile *pile, int cache)
{
    size_t given = 0;

    for (; pile->count && given < REGIONS_PER_STEP; given++)
        arena_free(pile_pop(pile), pile->size, cache);
    return given > 0;
}

bool plan_choose_step(struct plan *plan, int cache, int drain)
{
    unsigned index = plan->choosing;
    bool classes_left = index < plan->classes->count;

    /* Plugs have done their work once their class has its keepers. */
    if (plan->plugs.count && (!classes_left || plan->plugs.size < plan->classes->list[index].size))
        return give_back_some(&plan->plugs, drain);
    if (!classes_left)
        return false;
    if (!plan->by_class[index].steered || !keepers_wanted(plan, index) ||
        !take_slab(plan, index, true, cache))
        plan->choosing++;
    return true;
}

bool plan_release_step(struct plan *plan, int drain)
{
    for (unsigned i = 0; i < plan->classes->count; i++)
        plan->by_class[i].steered = false;
    for (unsigned i = 0; i < plan->classes->count; i++)
        if (give_back_some(&plan->by_class[i].holes, drain))
            return true;
    return give_back_some(&plan->plugs, drain);
}

void *plan_alloc(struct plan *plan, unsigned class)
{
    struct pile *holes = &plan->by_class[class].holes;

    while (!holes->count)
        if (!take_slab(plan, class, false, ARENA_UNCACHED))
            return NULL;
    return pile_pop(holes);
}

void plan_free(struct plan *plan, unsigned class, void *object, int cache)
{
    if (census_fate(&plan->census, (uintptr_t)object) == FATE_UNSEEN)
        plan_survey(plan, (const void **)&object, 1);
    if (census_fate(&plan->census, (uintptr_t)object) != FATE_KEEPER)
        arena_free(object, plan->classes->list[class].size, cache);
    else
        pile_push(&plan->by_class[class].holes, object);
}

void plan_survey(struct plan *plan, const void **objects, size_t count)
{
    struct slab slabs[CENSUS_BATCH];

    census_query(&plan->census, objects, count, slabs);
    for (const struct slab *slab = slabs; slab < slabs + count; slab++)
        census_mark(&plan->census, slab,
                    slab->holes && plan->by_class[slab->class].steered ? FATE_VICTIM : FATE_KEEPER);
}

size_t plan_held_holes(const struct plan *plan)
{
    size_t holes = 0;

    for (unsigned i = 0; i < plan->classes->count; i++)
        holes += plan->by_class[i].holes.count;
    return holes;
}

size_t plan_held_bytes(const struct plan *plan)
{
    size_t bytes = plan->plugs.count * plan->plugs.size;

    for (unsigned i = 0; i < plan->classes->count; i++)
        bytes += plan->by_class[i].holes.count * plan->by_class[i].holes.size;
    return bytes;
}

size_t plan_reclaimed(const struct plan *plan)
{
    size_t bytes = 0;

    for (unsigned i = 0; i < plan->classes->count; i++) {
        size_t before = plan->by_class[i].slabs_before;

        if (before)
            bytes += less(before, arena_bin_usage(plan->arena, i).slabs) *
                     plan->classes->list[i].slab_bytes;
    }
    return bytes;
}
