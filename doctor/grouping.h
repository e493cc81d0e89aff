/* A bounded set of groups, found by shape.
 *
 * A word such as a user's name looks like any other, and shows that it varies only by its many
 * siblings. So when the set is full, and at the end, the shapes are read as a tree of words, and
 * wherever that fans out widely the lesser branches become one star. If that leaves too many, the
 * smallest are folded into "(other)". */
#pragma once

#include "doctor/group.h"

struct grouping;

struct grouping *grouping_new(size_t capacity); /* NULL if memory is short */
void grouping_free(struct grouping *grouping);  /* accepts NULL */

/* Makes the group if need be. The pointer lasts until the next call. */
struct group *grouping_find(struct grouping *grouping, const char *shape);

/* Returns at most `most` groups: the most bytes first, but "(other)" last. Nothing may be looked up
 * afterwards. */
struct group **grouping_finish(struct grouping *grouping, size_t most, size_t *count);
