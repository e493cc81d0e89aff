#include "defrag/mover.h"

#include <string.h>

#include "defrag/chart.h"

typedef uint64_t __attribute__((may_alias)) slot_t;

enum {
    GATHER = 512, /* slots at a time */
    BATCH = 24,   /* moves at a time */
    CACHE_LINE = 64,
    /* A round takes whole stripes of the address space, so that its purge is in long runs. */
    STRIPE_BITS = 21,
};

/* Estimates in nanoseconds, which only decide how often the clock is read. */
enum {
    CLOCK_EVERY = 3000,
    COST_SLOT = 2,
    COST_SUSPECT = 150,
    BYTES_COPIED_PER_NS = 4,
};

struct move {
    slot_t *slot;
    void *to;
    unsigned class;
};

static void *object_in(const slot_t *slot)
{
    return (void *)(uintptr_t)(*slot & SLOT_ADDRESS_MASK);
}

static void repoint(slot_t *slot, const void *object)
{
    *slot = (*slot & ~SLOT_ADDRESS_MASK) | (uintptr_t)object;
}

void mover_allow(struct mover *mover, int64_t deadline)
{
    mover->deadline = deadline;
    mover->unclocked = 0;
    mover->stopped = false;
}

bool mover_spend(struct mover *mover, int64_t ns)
{
    mover->unclocked += ns;
    if (mover->unclocked >= CLOCK_EVERY) {
        mover->unclocked = 0;
        mover->stopped |= mover->clock(CLOCK_MONOTONIC) >= mover->deadline;
    }
    return !mover->stopped;
}

static void starve(struct mover *mover)
{
    mover->starved = true;
    mover->stopped = true;
}

/* Slots come in no order, so the loops that sort them have no branch on a slot. */

static size_t list_this_round(struct mover *mover, slot_t *slots, size_t count, slot_t **list)
{
    uint64_t stripes = (uint64_t)(mover->rounds - 1) << STRIPE_BITS;
    uint64_t stripe = (uint64_t)mover->round << STRIPE_BITS;
    size_t listed = 0;

    for (slot_t *slot = slots; slot < slots + count; slot++) {
        uint64_t if_in_round = -(uint64_t)((*slot & stripes) == stripe);

        __builtin_prefetch(slot + GATHER);
        list[listed] = slot;
        listed += (*slot & SLOT_ADDRESS_MASK & if_in_round) != 0;
    }
    mover->pointers += listed;
    mover->unclocked += (int64_t)count * COST_SLOT;
    return listed;
}

/* Drops the slots that are known to stay, and has the census look at the unseen ones. */
static size_t keep_suspects(struct mover *mover, slot_t **list, size_t count)
{
    struct plan *plan = &mover->heap->plan;
    const void *unseen[CENSUS_BATCH];
    size_t unseen_count = 0;
    size_t kept = 0;

    for (size_t i = 0; i < count; i++) {
        const void *object = object_in(list[i]);
        enum fate fate = census_fate(&plan->census, (uintptr_t)object);

        list[kept] = list[i];
        kept += fate != FATE_KEEPER;
        unseen[unseen_count] = object;
        unseen_count += fate == FATE_UNSEEN;
        if (unseen_count == CENSUS_BATCH || (i + 1 == count && unseen_count)) {
            plan_survey(plan, unseen, unseen_count);
            mover->unclocked += (int64_t)unseen_count * COST_SUSPECT;
            unseen_count = 0;
        }
    }
    return kept;
}

/* Finds a hole for the slot's object if it must move, and starts fetching both. */
static bool prepare(struct mover *mover, slot_t *slot, struct move *move)
{
    struct plan *plan = &mover->heap->plan;
    const char *object = object_in(slot);

    if (census_fate(&plan->census, (uintptr_t)object) == FATE_KEEPER)
        return false;

    size_t size = sallocx(object, 0);
    unsigned class = classes_index(plan->classes, size <= plan->classes->largest ? size : 0);
    if (size > plan->classes->largest || !plan->by_class[class].steered) {
        /* The page has gone to another class since it was marked. */
        struct slab lone = census_lone(object);

        census_mark(&plan->census, &lone, FATE_KEEPER);
        return false;
    }

    *move = (struct move){.slot = slot, .to = plan_alloc(plan, class), .class = class};
    if (!move->to) {
        starve(mover);
        return false;
    }
    for (size_t offset = 0; offset < size && offset < 4 * (size_t)CACHE_LINE;
         offset += CACHE_LINE) {
        __builtin_prefetch(object + offset + CACHE_LINE - 1);
        __builtin_prefetch((char *)move->to + offset, 1);
    }
    mover->unclocked += (int64_t)(size / BYTES_COPIED_PER_NS);
    return true;
}

static void complete(struct mover *mover, const struct move *move)
{
    struct heap *heap = mover->heap;
    void *object = object_in(move->slot);

    memcpy(move->to, object, heap->classes.list[move->class].size);
    repoint(move->slot, move->to);
    plan_free(&heap->plan, move->class, object, heap->drain);
    mover->moves++;
}

/* Ignores the clock: these moves are not safe to repeat, so the walk would never get past them. */
static bool move_all(struct mover *mover, slot_t *slots, size_t count)
{
    for (slot_t *slot = slots; slot < slots + count; slot++) {
        void *object = object_in(slot);

        if (!object)
            continue;

        size_t size = sallocx(object, 0);
        void *copy = heap_alloc(mover->heap, size);
        if (!copy) {
            starve(mover);
            return false;
        }
        repoint(slot, memcpy(copy, object, size));
        heap_free(mover->heap, object, size);
        mover->pointers++;
        mover->moves++;
        mover->unclocked += COST_SUSPECT;
    }
    return true;
}

/* Settles one suspect at least, so that even the shortest slice gets somewhere. */
static bool settle(struct mover *mover, slot_t *const *suspects, size_t count)
{
    size_t seen = 0;

    while (seen < count && (!mover->stopped || !seen)) {
        size_t end = count - seen < BATCH ? count : seen + BATCH;
        struct move moves[BATCH];
        size_t prepared = 0;

        /* Each is a TLB miss, and the processor overlaps only those that are close together. */
        for (size_t i = seen; i < end; i++)
            __builtin_prefetch(object_in(suspects[i]));
        do
            prepared += prepare(mover, suspects[seen++], &moves[prepared]);
        while (mover_spend(mover, COST_SUSPECT) && seen < end);
        for (size_t i = 0; i < prepared; i++)
            complete(mover, &moves[i]);
    }
    return seen == count && !mover->starved;
}

bool mover_visit(struct mover *mover, void *slots, size_t count)
{
    if (mover->chart) {
        mover->unclocked += chart_see(mover->chart, slots, count);
        return true;
    }
    if (mover->move_all)
        return move_all(mover, slots, count);
    for (size_t done = 0; done < count; done += GATHER) {
        slot_t *suspects[GATHER];
        size_t part = count - done < GATHER ? count - done : GATHER;

        size_t listed = list_this_round(mover, (slot_t *)slots + done, part, suspects);

        if (!settle(mover, suspects, keep_suspects(mover, suspects, listed)))
            return false;
    }
    return true;
}
