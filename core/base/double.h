/* Doubles as the protocol spells them. */
#pragma once

#include "core/base/bytes.h"

enum {
    DOUBLE_TEXT_SIZE = 32
};

/* Takes decimals and infinities, but not NaN, hexadecimal, spaces or a value out of range. */
bool double_parse(struct bytes text, double *value);
/* The same, but empty text is 0, and a value out of range becomes 0 or an infinity. */
bool double_parse_loosely(struct bytes text, double *value);

/* Text that reads back as the same double, and is the shortest such text for all but about one
 * value in a thousand. `value` must not be NaN. The text need not be in `room`. */
struct bytes double_format(double value, char room[static DOUBLE_TEXT_SIZE]);
