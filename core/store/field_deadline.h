/* The deadline of a hash's field: a Unix time in milliseconds. Unlike a key's, it is 0 where there
 * is none, so that sets and hashes without deadlines need never speak of it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define FIELD_DEADLINE_MAX ((INT64_C(1) << 46) - 1)

enum {
    NO_FIELD_DEADLINE = 0,
    /* For a field that is being stored: it keeps the deadline that it has, if any. */
    SAME_FIELD_DEADLINE = -1,
    FIELD_DEADLINE_SIZE = sizeof(uint32_t) + sizeof(uint16_t),
};

/* No deadline comes after every time. */
static inline bool field_deadline_before(int64_t deadline, int64_t time)
{
    return (uint64_t)deadline - 1 < (uint64_t)time - 1;
}

static inline int64_t field_deadline_first(int64_t a, int64_t b)
{
    return field_deadline_before(a, b) ? a : b;
}

static inline int64_t field_deadline_read(const char *at)
{
    uint32_t low;
    uint16_t high;

    memcpy(&low, at, sizeof low);
    memcpy(&high, at + sizeof low, sizeof high);
    return (int64_t)high << 32 | low;
}

/* Returns the byte after it. */
static inline char *field_deadline_write(char *at, int64_t deadline)
{
    uint32_t low = (uint32_t)deadline;
    uint16_t high = (uint16_t)(deadline >> 32);

    return mempcpy(mempcpy(at, &low, sizeof low), &high, sizeof high);
}
