/* One run of a large list, in a movable object of its own.
 *
 * A chunk keeps to the size class of its run, with the slack on the side where it last changed, so
 * a push or a pop seldom moves other elements. It fills up to 7 KB, or to 14 KB if its elements are
 * long. An element beyond that has a chunk to itself, which is never changed, only freed. */
#pragma once

#include "core/store/list_run.h"
#include "defrag/heap.h"

struct chunk {
    size_t length;
    uint32_t front; /* slack before the run */
    uint32_t back;  /* and after it */
    char room[];
};

/* NULL if memory ran out. */
struct chunk *chunk_create(struct heap *heap, const struct piece *piece);
void chunk_free(struct heap *heap, void *chunk);

/* The owner keeps the count of elements. */
static inline struct run chunk_run(const struct chunk *chunk, size_t count)
{
    return (struct run){chunk->room + chunk->front, chunk->length, count};
}

/* Whether a chunk with this run may grow by so many bytes. */
bool chunk_has_room(struct run run, size_t growth);

/* Makes the gap of an edit, and returns it. The chunk that `slot` points to may move. */
char *chunk_splice(struct heap *heap, void **slot, const struct run_edit *edit);
