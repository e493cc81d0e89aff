/* The store's side of a defrag pass: a resumable walk over every movable object in every keyspace.
 *
 * Between steps it holds numbers and names, never pointers to data, so no command needs to tell it
 * that something is gone. It must only hear of values that could get behind it unseen. */
#pragma once

#include "core/store/keyspace.h"
#include "defrag/pass.h"

struct walk {
    struct store *store;
    struct keyspace *spaces;
    size_t space_count;
    size_t current;
    uint64_t steps; /* 0 until the walk has begun */

    /* What the mover saw and moved inside values, and how many values had a part moved. */
    uint64_t inner_pointers;
    uint64_t inner_moves;
    uint64_t values_moved;
};

struct defrag_walk walk_init(struct walk *walk, struct store *store, struct keyspace *spaces,
                             size_t space_count);

/* Shows the mover a value that has a root, from a cursor that starts at 0. Goes on until the value
 * is done, which it returns, or the slice is. */
bool walk_value(struct entry *entry, uint64_t *cursor, struct mover *mover);

/* After key_take(to, from). */
void walk_renamed(struct walk *walk, const struct key *from, const struct key *to);
/* After two `struct keyspace`s have changed places. */
void walk_swapped(struct walk *walk, const struct keyspace *a, const struct keyspace *b);
