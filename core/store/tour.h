/* A second walk over the store's movable objects, for the heap map. It keeps its place to itself,
 * so it can run beside a pass. Nothing tells it of renames: a picture can bear to miss a value. */
#pragma once

#include "core/store/keyspace.h"
#include "defrag/pass.h"

struct tour {
    struct keyspace *spaces;
    size_t space_count;
    size_t current;
    uint64_t cursor;
    bool table_done;

    /* The value that the last slice ended in. */
    bool in_value;
    struct buffer name;
    uint64_t value_cursor;
};

struct defrag_walk tour_init(struct tour *tour, struct keyspace *spaces, size_t space_count);
