/* The value of `save`: pairs of numbers, each a time and a count of changes. */
#pragma once

#include <stdint.h>

#include "core/base/bytes.h"

struct save_point {
    int64_t seconds;
    int64_t changes;
};

/* Takes the next pair off the text. False at its end, or where it has no valid pair. */
bool save_points_next(struct bytes *text, struct save_point *point);
