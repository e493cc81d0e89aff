/* The value of client-output-buffer-limit: `class hard soft seconds`, any number of times. */
#pragma once

#include "core/base/buffer.h"

enum client_class {
    CLASS_NORMAL,
    CLASS_REPLICA,
    CLASS_PUBSUB,
    CLIENT_CLASSES,
};

/* A client is closed when its pending output reaches `hard` bytes, or has stayed at `soft` for
 * `soft_seconds`. A size of 0 is no limit. */
struct output_limit {
    int64_t hard;
    int64_t soft;
    int64_t soft_seconds;
};

/* CLIENT_CLASSES if there is none. */
enum client_class client_class_named(struct bytes name);

/* The `parse` and `show` of an option whose field has a limit for each class. The classes that
 * `text` does not name keep theirs. */
const char *output_limits_parse(void *field, struct bytes text);
void output_limits_show(const void *field, struct buffer *out);
