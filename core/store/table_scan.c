#include "core/store/table_scan.h"

enum {
    /* A scan takes a segment in lanes, by the low byte of the tag. Going in slot order instead
     * would let a client that deletes what it scans crowd the rest into one end. */
    LANES = 256,
    PREFETCH_AHEAD = 8,
    COST_PARENT = 60, /* nanoseconds, roughly */
};

struct position {
    uint32_t prefix; /* the top of the segment's first hash */
    unsigned depth;  /* of the segment when `done` was reached */
    unsigned done;   /* how much of the segment is behind us, in the caller's unit */
};

enum {
    DEPTH_BITS = 6,
    PREFIX_BITS = 32
};

static uint64_t encode(struct position position)
{
    return ((uint64_t)position.done << DEPTH_BITS | position.depth) << PREFIX_BITS |
           position.prefix;
}

static uint64_t first_hash(struct position position)
{
    return (uint64_t)position.prefix << PREFIX_BITS;
}

/* After a split, `done` holds for the first half and the second starts afresh. After a merge it
 * does not hold for the sibling's items. */
static struct position decode(const struct table *table, uint64_t cursor)
{
    struct position position = {.prefix = (uint32_t)cursor};
    unsigned depth_then = cursor >> PREFIX_BITS & ((1U << DEPTH_BITS) - 1);

    position.depth = table_place(table, first_hash(position))->depth;
    if (position.depth >= depth_then)
        position.done = (unsigned)(cursor >> (PREFIX_BITS + DEPTH_BITS));
    return position;
}

static uint64_t next_segment(struct position position)
{
    return (uint32_t)((position.prefix | UINT32_MAX >> position.depth) + 1);
}

bool table_cursor_has_passed(uint64_t cursor, uint64_t hash)
{
    return hash >> PREFIX_BITS < (uint32_t)cursor;
}

/* Returns how many items the lanes [from, from + width) had. */
static size_t visit_lanes(const struct segment *segment, unsigned from, unsigned width,
                          void (*visit)(void *context, void *item), void *context)
{
    slot_t chosen[SEGMENT_FULL_SIZE + 1];
    size_t count = 0;

    for (size_t i = 0; i < segment->size; i++) {
        slot_t slot = segment->slots[i];

        chosen[count] = slot;
        count += (size_t)(slot != 0) & (slot_tag(slot) % LANES - from < width);
    }
    for (size_t i = 0; i < count + PREFETCH_AHEAD; i++) {
        if (i < count)
            __builtin_prefetch(slot_item(chosen[i]));
        if (i >= PREFETCH_AHEAD)
            visit(context, slot_item(chosen[i - PREFETCH_AHEAD]));
    }
    return count;
}

uint64_t table_scan(const struct table *table, uint64_t cursor, size_t wanted,
                    void (*visit)(void *context, void *item), void *context)
{
    for (size_t found = 0;;) {
        struct position at = decode(table, cursor);
        const struct segment *segment = table_segment(table, first_hash(at));
        size_t missing = wanted - found;
        unsigned width =
            missing >= segment->count ? LANES : (unsigned)(missing * LANES / segment->count) + 1;

        found += visit_lanes(segment, at.done, width, visit, context);
        at.done += width;
        cursor = at.done < LANES ? encode(at) : next_segment(at);
        if (!cursor || found * 2 >= wanted + (wanted < SIZE_MAX))
            return cursor;
    }
}

static bool move_own_memory(struct table *table, struct position at, struct mover *mover)
{
    if (table->depth && !at.prefix && !mover_visit(mover, &table->directory, 1))
        return false;

    slot_t *slots = table_segment(table, first_hash(at))->slots;
    bool visited = mover_visit(mover, &slots, 1);
    table_repoint(table, first_hash(at), slots);
    return visited;
}

static bool has_parents(const struct segment *segment)
{
    slot_t flags = 0;

    /* Sizes are even, and in pairs the compiler uses vectors. */
    for (size_t i = 0; i < (segment->size & ~1U); i++)
        flags |= segment->slots[i];
    return flags & SLOT_HAS_CHILDREN;
}

/* Goes on from `*tag`, and stops only between two tags. True at the end of the segment. */
static bool visit_parents(const struct segment *segment, unsigned *tag, struct mover *mover,
                          void (*visit)(void *context, void *item, struct mover *mover),
                          void *context)
{
    slot_t parents[SEGMENT_FULL_SIZE + 1];
    size_t count = 0;

    for (const slot_t *slot = segment_seek(segment, (uint16_t)*tag);
         slot < segment->slots + segment->size; slot++) {
        parents[count] = *slot;
        count += *slot & SLOT_HAS_CHILDREN;
    }
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_AHEAD < count)
            __builtin_prefetch(slot_item(parents[i + PREFETCH_AHEAD]));
        visit(context, slot_item(parents[i]), mover);
        if (!mover_spend(mover, COST_PARENT) && i + 1 < count &&
            slot_tag(parents[i + 1]) != slot_tag(parents[i])) {
            *tag = slot_tag(parents[i + 1]);
            return false;
        }
    }
    return true;
}

/* Here `done` is 0 until the slots have been shown, and then 1 + the next tag with children. */
bool table_defrag(struct table *table, uint64_t *cursor, struct mover *mover,
                  void (*visit)(void *context, void *item, struct mover *mover), void *context)
{
    struct position at = decode(table, *cursor);

    const struct segment *segment;

    if (!at.done) {
        if (!move_own_memory(table, at, mover))
            return true;
        segment = table_segment(table, first_hash(at));
        if (!table->type->immediate && !mover_visit(mover, segment->slots, segment->size))
            return true;
        at.done = 1;
    }

    segment = table_segment(table, first_hash(at));

    unsigned tag = at.done - 1;
    if (has_parents(segment) && !visit_parents(segment, &tag, mover, visit, context)) {
        at.done = tag + 1;
        *cursor = encode(at);
        return true;
    }
    *cursor = next_segment(at);
    return *cursor != 0;
}
