/* One piece of a table: a sorted array of slots, with gaps.
 *
 *     63      48 47                 4 3     0
 *     [  tag   |  address of item   | flags ]      0 is a gap
 *
 * The tag is the low 16 bits of the item's hash. Slots are in tag order, each at or after its
 * *home*, which is its tag scaled to the array, with no gap in between. So a search reads from the
 * home until it passes the tag: about three slots at the usual load, whether it hits or misses.
 * Since a slot carries its own place, a segment changes size without reading any item. */
#pragma once

#include "defrag/mover.h"

typedef uint64_t slot_t;

enum {
    SLOT_TAG_SHIFT = 48,
    SLOT_FLAGS_MASK = 0xf,
    /* 14 KB, jemalloc's largest small class: at this size a segment splits instead of growing. */
    SEGMENT_FULL_SIZE = 1792,
    SEGMENT_LANES = 32,
};

/* A table may keep bounds on its items' deadlines (see schedule.h). Each is an *urgency*, the
 * complement of a deadline, so that 0 is none and two bounds combine into the larger. */
struct segment {
    slot_t *slots;
    uint64_t urgency;
    uint16_t count;
    uint16_t size;  /* of `slots`, whose last is always a gap */
    uint16_t homes; /* the slots after these take the overflow */
    uint8_t lanes;  /* urgencies that follow the slots: SEGMENT_LANES, or none */
    uint8_t depth;  /* for the table */
};

static inline uint64_t *segment_lanes(const struct segment *segment)
{
    return segment->slots + segment->size;
}

/* The size of its allocation, in slots. */
static inline size_t segment_words(const struct segment *segment)
{
    return (size_t)segment->size + segment->lanes;
}

/* The first hash after the segment that has `hash`, or 0 after the last segment. */
static inline uint64_t segment_end(const struct segment *segment, uint64_t hash)
{
    return (hash | UINT64_MAX >> segment->depth) + 1;
}

static inline void *slot_item(slot_t slot)
{
    return (void *)(uintptr_t)(slot & SLOT_ADDRESS_MASK);
}

static inline uint16_t slot_tag(slot_t slot)
{
    return (uint16_t)(slot >> SLOT_TAG_SHIFT);
}

static inline slot_t *segment_home(const struct segment *segment, uint16_t tag)
{
    return &segment->slots[(uint32_t)tag * segment->homes >> 16];
}

/* The first slot from the home of `tag` that is a gap, or whose tag is not smaller. */
static inline slot_t *segment_seek(const struct segment *segment, uint16_t tag)
{
    slot_t *slot = segment_home(segment, tag);

    /* Taking one off turns a gap into the largest of all values. */
    while (*slot - 1 < (slot_t)tag << SLOT_TAG_SHIFT)
        slot++;
    return slot;
}

/* Returns where the slot went, or NULL if the segment is too full. */
slot_t *segment_insert(struct segment *segment, slot_t slot);
void segment_remove(struct segment *segment, slot_t *slot);

bool segment_is_sparse(const struct segment *segment);

/* Copies the slots to `run`, in order and without gaps, and returns how many there are. `run`
 * needs room for one more than that. */
size_t segment_gather(const struct segment *segment, slot_t *run);

/* The shape of a segment that holds `run` with room to grow, and has at least `at_least` slots. */
struct segment segment_shape(const struct heap *heap, const slot_t *run, size_t count,
                             size_t at_least, unsigned lanes);
/* Fills the newly allocated `slots` of such a shape. */
void segment_lay_out(struct segment *segment, const slot_t *run);
