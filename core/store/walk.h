/* The store's side of a defrag pass: a resumable walk over every movable object in every keyspace.
 *
 * Between steps it holds numbers and names, never pointers to data, so no command needs to tell it
 * that something is gone. */
#pragma once

#include "core/store/keyspace.h"
#include "defrag/pass.h"

struct walk {
    struct store *store;
    struct keyspace *spaces;
    size_t space_count;
    size_t current;
    struct errand *errands; /* values to finish before the walk goes on */

    /* What the mover saw and moved inside values, and how many values had a part moved. */
    uint64_t inner_pointers;
    uint64_t inner_moves;
    uint64_t values_moved;
};

struct defrag_walk walk_init(struct walk *walk, struct store *store, struct keyspace *spaces,
                             size_t space_count);
