/* Numbers as the protocol spells them. */
#pragma once

#include <stdint.h>

#include "core/base/bytes.h"

enum {
    INTEGER_TEXT_SIZE = 20,
    /* The largest long double has 4,933 digits. */
    LONG_DOUBLE_TEXT_SIZE = 5 * 1024,
};

/* Takes only the text that number_format() gives: no "+1", "01", "-0" or spaces. A string that
 * parses can therefore be stored as a number, and read back the same. */
bool number_parse(struct bytes text, int64_t *value);

/* Writes at the start of `room`, with no NUL. */
struct bytes number_format(int64_t value, char room[static INTEGER_TEXT_SIZE]);

/* A count of bytes, with an optional unit: b, k, kb, m, mb, g or gb. A "k" is 1000, a "kb" 1024. */
bool number_parse_size(struct bytes text, int64_t *value);

/* Takes infinities, but not NaN, spaces or a value out of range. */
bool number_parse_long_double(struct bytes text, long double *value);

/* With no exponent, 17 decimals at most, and no trailing zeros. `value` must be finite. */
struct bytes number_format_long_double(long double value, char room[static LONG_DOUBLE_TEXT_SIZE]);
