#include "core/store/segment.h"

#include <string.h>

/* Percentages of the homes. Clusters lengthen as 1 / (1 - load)², so past 90% inserts get slow. */
enum {
    LOAD_LIMIT = 90,
    LOAD_FRESH = 84,
    LOAD_SPARSE = 50,
};

enum {
    SMALLEST_SIZE = 8,
    /* At the load limit, fewer than 1 in 100 final clusters run further over than this. */
    OVERFLOW_LIMIT = 24,
};

slot_t *segment_insert(struct segment *segment, slot_t slot)
{
    if (segment->count * 100 >= segment->homes * LOAD_LIMIT)
        return NULL;

    slot_t *place = segment_seek(segment, slot_tag(slot));
    slot_t *gap = place;
    while (*gap)
        gap++;
    if (gap == &segment->slots[segment->size - 1])
        return NULL;
    memmove(place + 1, place, (size_t)(gap - place) * sizeof *place);
    *place = slot;
    segment->count++;
    return place;
}

void segment_remove(struct segment *segment, slot_t *slot)
{
    for (; slot[1] && segment_home(segment, slot_tag(slot[1])) <= slot; slot++)
        slot[0] = slot[1];
    *slot = 0;
    segment->count--;
}

bool segment_is_sparse(const struct segment *segment)
{
    /* Small size classes are far apart, and so a small segment may be half empty when new. Slots
     * that crowd one end cannot be given less room, and that is not tried after every removal. */
    return (segment->count + SMALLEST_SIZE + segment->lanes / 2) * 100 <
               segment->homes * LOAD_SPARSE &&
           segment->count % SMALLEST_SIZE == 0;
}

size_t segment_gather(const struct segment *segment, slot_t *run)
{
    size_t count = 0;

    for (size_t i = 0; i < segment->size; i++) {
        run[count] = segment->slots[i];
        count += segment->slots[i] != 0;
    }
    return count;
}

static size_t place_after(size_t next_free, slot_t slot, size_t homes)
{
    size_t home = slot_tag(slot) * homes >> 16;

    return home > next_free ? home : next_free;
}

/* With one more slot inserted anywhere, the last must still be a gap. */
static bool fits(const struct segment *shape, const slot_t *run)
{
    size_t next_free = 0;

    for (size_t i = 0; i < shape->count; i++)
        next_free = place_after(next_free, run[i], shape->homes) + 1;
    return next_free + 2 <= shape->size;
}

struct segment segment_shape(const struct heap *heap, const slot_t *run, size_t count,
                             size_t at_least, unsigned lanes)
{
    size_t size = count * 100 / LOAD_FRESH + SMALLEST_SIZE;

    for (size = size > at_least ? size : at_least;; size++) {
        size = heap_class_size(heap, (size + lanes) * sizeof *run) / sizeof *run - lanes;

        size_t overflow = size / 16 + 2 < OVERFLOW_LIMIT ? size / 16 + 2 : OVERFLOW_LIMIT;
        struct segment shape = {
            .count = (uint16_t)count,
            .size = (uint16_t)size,
            .homes = (uint16_t)(size - overflow),
            .lanes = (uint8_t)lanes,
        };
        if (fits(&shape, run))
            return shape;
    }
}

void segment_lay_out(struct segment *segment, const slot_t *run)
{
    size_t next_free = 0;

    memset(segment->slots, 0, segment->size * sizeof *run);
    for (size_t i = 0; i < segment->count; i++) {
        next_free = place_after(next_free, run[i], segment->homes);
        segment->slots[next_free++] = run[i];
    }
}
