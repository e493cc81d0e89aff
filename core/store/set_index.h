/* A hash table on the stack over a packed set, for looking up many members in it. Without one, to
 * combine two packed sets takes time that grows with the product of their sizes. */
#pragma once

#include "core/store/members.h"

enum {
    SET_INDEX_CELLS = 1024
};

/* Valid until the set changes. */
struct set_index {
    const char *run;
    unsigned shift;
    uint16_t cells[SET_INDEX_CELLS]; /* 0, or one more than a member's offset in the run */
};

/* Whether a set, which may be NULL, can have an index and is long enough to gain by it. */
bool set_index_suits(const struct entry *set);
void set_index_build(struct set_index *index, const struct entry *set);
bool set_index_has(const struct set_index *index, struct atom member);
