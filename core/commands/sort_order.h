/* Puts members in order: by a rank, then by a text, and then as they came.
 *
 * It is a radix sort on the ranks. Where many are equal, the next bytes of their texts become their
 * ranks, so that a text is seldom compared. */
#pragma once

#include <stdint.h>

#include "core/base/buffer.h"

struct sorter {
    struct buffer items;
    struct buffer records; /* each member with its text */
    bool descending;       /* reverses ranks and texts, but not the order of equals */
};

struct sorter sorter_make(struct heap *heap);
void sorter_free(struct sorter *sorter);

/* A rank that orders as the number does, which must not be NaN. */
uint64_t sorter_rank_of(double number);

/* Copies both. A text that is the start of the member itself takes no room. */
void sorter_add(struct sorter *sorter, struct bytes member, uint64_t rank, struct bytes text);

/* False if memory ran out, now or while adding. */
bool sorter_sort(struct sorter *sorter);

struct bytes sorter_member(const struct sorter *sorter, size_t index);
