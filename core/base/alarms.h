/* Times at which something is due, kept so that the earliest is at hand: a binary heap in which
 * each alarm knows its place. Setting one takes logarithmic time. */
#pragma once

#include "defrag/heap.h"

#define NEVER INT64_MAX

/* Lives inside its owner. Zeroed, it is not set. */
struct alarm {
    int64_t due;
    size_t place; /* from 1 */
};

/* `{.heap = heap}` has no alarms, and then it owns no memory. */
struct alarms {
    struct heap *heap;
    struct alarm **places;
    size_t count;
    size_t capacity;
};

/* Sets or moves the alarm. NEVER takes it out. */
void alarms_set(struct alarms *alarms, struct alarm *alarm, int64_t due);

static inline int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t alarm_due(const struct alarm *alarm)
{
    return alarm->place ? alarm->due : NEVER;
}

/* There must be one. */
static inline struct alarm *alarms_first(const struct alarms *alarms)
{
    return alarms->places[1];
}

static inline int64_t alarms_next_due(const struct alarms *alarms)
{
    return alarms->count ? alarms_first(alarms)->due : NEVER;
}
