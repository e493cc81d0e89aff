#include "doctor/workload/histogram.h"

#include <math.h>
#include <stddef.h>

void histogram_add(struct histogram *histogram, int64_t ns)
{
    histogram->buckets[ns > 0 ? (size_t)(log2((double)ns) * HISTOGRAM_STEPS) : 0]++;
    histogram->count++;
    if (ns > histogram->max_ns)
        histogram->max_ns = ns;
}

int64_t histogram_quantile(const struct histogram *histogram, double fraction)
{
    uint64_t rank = (uint64_t)ceil(fraction * (double)histogram->count);
    size_t buckets = 0;
    for (uint64_t seen = 0; seen < rank; buckets++)
        seen += histogram->buckets[buckets];

    double upper_edge = exp2((double)buckets / HISTOGRAM_STEPS);
    return (int64_t)fmin(upper_edge, (double)histogram->max_ns);
}
