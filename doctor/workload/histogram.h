/* Durations in constant space: 32 buckets to a doubling, so a quantile is at most 2.2% high. */
#pragma once

#include <stdint.h>

enum {
    HISTOGRAM_STEPS = 32
};

/* Starts zeroed. */
struct histogram {
    uint64_t count;
    int64_t max_ns;
    uint64_t buckets[64 * HISTOGRAM_STEPS];
};

void histogram_add(struct histogram *histogram, int64_t ns);

/* The duration that `fraction` of the samples do not exceed; zero if there are none. */
int64_t histogram_quantile(const struct histogram *histogram, double fraction);
