/* The patterns of KEYS, SCAN and CONFIG GET: `*`, `?`, `[a-c]`, `[^a]`, and `\` to quote. */
#pragma once

#include "core/base/bytes.h"

enum {
    GLOB_STRETCH_LIMIT = 1024
};

/* What follows a star, up to the next, may be tried at every byte of a text. This says whether each
 * such stretch is within GLOB_STRETCH_LIMIT bytes. */
bool glob_is_affordable(struct bytes pattern);

/* Takes no stack, and at worst the pattern's length plus its longest stretch for each byte. */
bool glob_match(struct bytes pattern, struct bytes text);

/* For names of commands and options: `name` is in lower case, and the pattern may be in either. */
bool glob_match_name(struct bytes pattern, const char *name);
