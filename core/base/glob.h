/* The patterns of KEYS, SCAN and CONFIG GET: `*`, `?`, `[a-c]`, `[^a]`, and `\` to quote. */
#pragma once

#include "core/base/bytes.h"

/* Takes time proportional to the product of the lengths at worst, and no stack. */
bool glob_match(struct bytes pattern, struct bytes text);

/* For names of commands and options: `name` is in lower case, and the pattern may be in either. */
bool glob_match_name(struct bytes pattern, const char *name);
