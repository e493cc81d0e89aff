/* The value of notify-keyspace-events: a set of these, spelled with a letter for each. */
#pragma once

#include "core/base/buffer.h"

enum event_class {
    EVENT_GENERIC = 1 << 0,
    EVENT_STRING = 1 << 1,
    EVENT_LIST = 1 << 2,
    EVENT_SET = 1 << 3,
    EVENT_HASH = 1 << 4,
    EVENT_ZSET = 1 << 5,
    EVENT_EXPIRED = 1 << 6,
    EVENT_EVICTED = 1 << 7,
    EVENT_STREAM = 1 << 8,
    EVENT_MODULE = 1 << 9,
    EVENT_NEW = 1 << 10,
    EVENTS_BY_KEY = 1 << 11,  /* on the __keyspace channels */
    EVENTS_BY_NAME = 1 << 12, /* on the __keyevent channels */
    EVENT_MISS = 1 << 13,
};

/* The `parse` and `show` of an option whose field is an unsigned. */
const char *events_parse(void *field, struct bytes text);
void events_show(const void *field, struct buffer *out);
