/* The chunks of a large list in their order, found by the index of an element.
 *
 * It is a counted tree of two levels: a top row of pages, each a row of up to 127 chunks. So a
 * change shifts 2 KB of a page at most, and only once in many chunks the top row, which has a few
 * hundred entries for 5 million short elements. What is in a chunk is not its affair. */
#pragma once

#include "core/store/list_run.h"
#include "defrag/mover.h"

struct spine_row {
    size_t count;
    size_t capacity;
    /* After `capacity` of these come as many weights: the number of elements under each. */
    void *items[];
};

/* All zero is an empty spine. */
struct spine {
    struct spine_row *top;
    size_t elements;
    size_t walked; /* pages that the defrag walk has left behind */
};

/* Where a chunk is. Inserting or removing any chunk invalidates it. */
struct spine_place {
    size_t page;
    size_t slot;
};

static inline size_t *spine_weights(const struct spine_row *row)
{
    return (size_t *)(row->items + row->capacity);
}

static inline struct spine_row *spine_page(const struct spine *spine, size_t page)
{
    return spine->top->items[page];
}

static inline void **spine_slot(const struct spine *spine, struct spine_place place)
{
    return &spine_page(spine, place.page)->items[place.slot];
}

static inline size_t spine_weight(const struct spine *spine, struct spine_place place)
{
    return spine_weights(spine_page(spine, place.page))[place.slot];
}

/* Finds the chunk of element `*index`, from the nearer end, and makes that an index within it. */
struct spine_place spine_find(const struct spine *spine, size_t *index);

/* Moves on to the adjacent chunk. False if there is none. */
bool spine_step(const struct spine *spine, struct spine_place *place, enum list_way way);

void spine_set_weight(struct spine *spine, struct spine_place place, size_t weight);

/* `place` may be one slot past the end of its page, and is all zero in an empty spine. */
void spine_insert(struct spine *spine, struct heap *heap, struct spine_place place, void *chunk,
                  size_t weight);
/* Does not free the chunk. */
void spine_remove(struct spine *spine, struct heap *heap, struct spine_place place);

/* Frees the rows, and passes each chunk to `release`. */
void spine_clear(struct spine *spine, struct heap *heap,
                 void (*release)(struct heap *heap, void *chunk));

/* As `kind_ops.defrag`, a page at a time. The cursor only says whether the walk has begun: how far
 * it has come is kept in the spine, where the pages that come and go can correct it. */
bool spine_defrag(struct spine *spine, uint64_t *cursor, struct mover *mover);
