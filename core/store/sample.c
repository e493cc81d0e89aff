#include "core/store/sample.h"

/* A position is a hash whose low bits are replaced by the index of a slot. */
enum {
    INDEX_MASK = 0xffff
};

/* The bounds may outlast all deadlines of a segment, and would keep it from being skipped. */
static void forget_if_untimed(struct segment *segment)
{
    for (size_t i = 0; i < segment->size; i++)
        if (segment->slots[i] & SLOT_TIMED)
            return;
    memset(segment_lanes(segment), 0, segment->lanes * sizeof segment->urgency);
    segment->urgency = 0;
}

static void prefetch_next(const struct segment *segment, size_t index, slot_t mask, size_t count)
{
    size_t end = index + 2 * count < segment->size ? index + 2 * count : segment->size;

    for (; index < end; index++)
        if (segment->slots[index] & mask)
            __builtin_prefetch(slot_item(segment->slots[index]));
}

size_t sample_entries(struct keyspace *space, bool with_deadline, uint64_t *position,
                      struct entry **entries, size_t wanted)
{
    slot_t mask = with_deadline ? SLOT_HAS_DEADLINE : UINT64_MAX;
    size_t found = 0;

    if (wanted > sample_population(space, with_deadline))
        wanted = sample_population(space, with_deadline);
    while (found < wanted) {
        struct segment *segment = table_segment(&space->table, *position);
        size_t index = *position & INDEX_MASK;
        size_t before = found;

        if (!with_deadline || segment->urgency) {
            for (; index < segment->size && found < wanted; index++)
                if (segment->slots[index] & mask)
                    __builtin_prefetch(entries[found++] = slot_item(segment->slots[index]));
            if (with_deadline && found == before && !(*position & INDEX_MASK))
                forget_if_untimed(segment);
        }
        if (found < wanted) {
            *position = segment_end(segment, *position);
        } else {
            *position = (*position & ~(uint64_t)INDEX_MASK) | index;
            prefetch_next(segment, index, mask, wanted);
        }
    }
    return found;
}

struct key sample_find(struct keyspace *space, uint64_t hash)
{
    uint16_t tag = (uint16_t)hash;

    if (!space->table.count)
        return (struct key){0};
    for (slot_t *slot = segment_seek(table_place(&space->table, hash), tag);
         *slot && slot_tag(*slot) == tag; slot++) {
        struct bytes name = entry_name(slot_item(*slot));

        if (store_hash(space->store, name) == hash)
            return (struct key){.space = space,
                                .name = name,
                                .hash = hash,
                                .slot = slot,
                                .entry = slot_item(*slot)};
    }
    return (struct key){0};
}
