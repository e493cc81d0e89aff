/* What one key's name says of its pattern: `user:*:cart` from `user:42:cart`.
 *
 * A shape is a name in which whatever looks generated has become a star: numbers, dates, UUIDs,
 * hashes, tokens, e-mail addresses and binary data. Words stay, and so do `v2` and `shard7`: only
 * many names together show that those vary (see grouping.h). A shape is not escaped yet. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    SHAPE_SIZE = 112
};

void shape_of(char shape[static SHAPE_SIZE], const char *name, size_t length);

/* The length of the word, stars included, that a part of a shape starts with. It is 0 at a
 * separator and at the end. */
size_t shape_word(const char *rest);
/* After words were replaced by stars: makes one of those that are one value, as in `*-*`. */
void shape_tidy(char *shape);
/* Whether `shape` is a case of `pattern`, whose stars stand for one field each. */
bool shape_fits(const char *shape, const char *pattern);
