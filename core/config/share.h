/* The value of maxmemory-clients: bytes, a percentage of maxmemory, or `auto`. */
#pragma once

#include "core/base/buffer.h"

enum share_kind {
    SHARE_AUTOMATIC,
    SHARE_BYTES,
    SHARE_PERCENT,
};

struct share {
    enum share_kind kind;
    int64_t amount;
};

/* The `parse` and `show` of an option whose field is a struct share. */
const char *share_parse(void *field, struct bytes text);
void share_show(const void *field, struct buffer *out);
