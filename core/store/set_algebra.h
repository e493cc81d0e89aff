/* Intersections, unions and differences. All maps keep their members in the same order, so to go
 * through one large set and look in another is to read both from start to end. */
#pragma once

#include "core/store/members.h"

/* One or more sets, of which NULL is an empty one. The operations may reorder them. */
struct operands {
    struct store *store;
    const struct entry **sets;
    size_t count;
};

/* Each passes every member of its result to `visit` once. False if memory ran out, and then it has
 * passed none. */
typedef bool set_operation(struct operands operands, pair_visitor *visit, void *context);

set_operation set_intersection;
set_operation set_union;
/* What is in the first set and in no other. */
set_operation set_difference;

/* The size of the intersection, or `limit` if that is less. */
size_t set_intersection_size(struct operands operands, size_t limit);
