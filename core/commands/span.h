/* A range of positions in a string, both ends included. A negative one counts from the end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct span {
    int64_t first;
    int64_t last;
};

/* Both ends may lie before the start, where clamping would make them meet. */
static inline bool span_is_backwards(struct span span)
{
    return span.first < 0 && span.last < 0 && span.first > span.last;
}

/* Moves both ends into a string of `length` positions. False if that leaves the span empty. */
static inline bool span_clamp(struct span *span, size_t length)
{
    int64_t end = (int64_t)length;

    if (span->first < 0)
        span->first = span->first + end > 0 ? span->first + end : 0;
    if (span->last < 0)
        span->last = span->last + end > 0 ? span->last + end : 0;
    if (span->last >= end)
        span->last = end - 1;
    return span->first <= span->last;
}
