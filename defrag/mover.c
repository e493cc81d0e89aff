#include "defrag/mover.h"

#include <string.h>

typedef uint64_t __attribute__((may_alias)) slot_t;

enum {
    /* Enough moves to overlap their cache misses. */
    BATCH = 16,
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

/* Fills `suspects` with the next slots that are not known to stay, without a branch on any. */
static size_t gather(struct mover *mover, slot_t **next, const slot_t *end, slot_t **suspects)
{
    const struct census *census = &mover->heap->plan.census;
    uintptr_t stripes = mover->rounds - 1;
    uintptr_t round = mover->round;
    size_t found = 0;
    size_t pointers = 0;
    slot_t *slot = *next;

    for (; slot < end && found < BATCH; slot++) {
        uintptr_t address = *slot & SLOT_ADDRESS_MASK;
        size_t present = address != 0;
        size_t in_round = (address >> STRIPE_BITS & stripes) <= round;

        suspects[found] = slot;
        found += present & in_round & (census_fate(census, address) != FATE_KEEPER);
        pointers += present;
    }
    mover->pointers += pointers;
    mover->unclocked += (slot - *next) * COST_SLOT + (int64_t)found * COST_SUSPECT;
    *next = slot;
    return found;
}

/* Finds a hole for the slot's object if it must move, and starts fetching both. */
static bool prepare(struct mover *mover, slot_t *slot, struct move *move)
{
    struct plan *plan = &mover->heap->plan;
    const char *object = object_in(slot);

    if (!plan_condemns(plan, object))
        return false;
    __builtin_prefetch(object);

    size_t size = sallocx(object, 0);
    unsigned class = classes_index(plan->classes, size <= plan->classes->largest ? size : 0);
    if (size > plan->classes->largest || !plan->by_class[class].steered) {
        /* The page has gone to another class since it was marked. */
        census_mark(&plan->census, &(struct slab){.base = (uintptr_t)object, .bytes = 1},
                    FATE_KEEPER);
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
    mover_spend(mover, (int64_t)(size / BYTES_COPIED_PER_NS));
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

bool mover_visit(struct mover *mover, void *slots, size_t count)
{
    if (mover->move_all)
        return move_all(mover, slots, count);

    slot_t *next = slots;
    const slot_t *end = next + count;
    while (next < end) {
        slot_t *suspects[BATCH];
        struct move moves[BATCH];
        size_t found = gather(mover, &next, end, suspects);
        size_t planned = 0;
        size_t seen = 0;

        /* One suspect is always settled, so that even the shortest slice gets somewhere. */
        for (; seen < found && !(seen && mover->stopped); seen++)
            planned += prepare(mover, suspects[seen], &moves[planned]);
        for (size_t i = 0; i < planned; i++)
            complete(mover, &moves[i]);
        if (mover->starved || (!mover_spend(mover, 0) && (seen < found || next < end)))
            return false;
    }
    return true;
}
