/* A large list: a spine of chunks. No chunk is empty, and the runs of any two neighbours are
 * together longer than ROPE_MERGE_LIMIT. */
#pragma once

#include "core/store/list_spine.h"

enum {
    ROPE_MERGE_LIMIT = 5000
};

struct rope {
    struct spine spine;
    size_t bytes; /* that it takes from the heap, itself included */
};

struct rope *rope_create(struct heap *heap, struct run run);
void rope_free(struct rope *rope, struct heap *heap);
/* NULL if memory ran out. */
struct rope *rope_copy(const struct rope *rope, struct heap *heap);

/* Valid until the rope changes. */
struct run rope_run(const struct rope *rope, struct spine_place place);

/* Puts one element in place of `replaced`, 0 or 1, at `index`. It must not point into the rope.
 * False if memory ran out, and then the elements are as they were. */
bool rope_put(struct rope *rope, struct heap *heap, size_t index, size_t replaced,
              const struct piece *element);
/* Appends a run that fits one chunk. False if memory ran out. */
bool rope_extend(struct rope *rope, struct heap *heap, struct run run);
void rope_erase(struct rope *rope, struct heap *heap, size_t index, size_t count);
/* As run_purge(). */
size_t rope_purge(struct rope *rope, struct heap *heap, const struct piece *unwanted, size_t limit,
                  enum list_way way);
