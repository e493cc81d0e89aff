#include "core/stats.h"

#include "core/base/bytes.h"
#include "defrag/clock.h"

void rate_sample(struct rate *rate, uint64_t total, int64_t now)
{
    if (rate->last_time && now > rate->last_time)
        rate->samples[rate->next++ % LENGTH_OF(rate->samples)] =
            (double)(total - rate->last_total) * SECOND / (double)(now - rate->last_time);
    rate->last_total = total;
    rate->last_time = now;
}

double rate_per_second(const struct rate *rate)
{
    const size_t count = LENGTH_OF(rate->samples);
    double sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += rate->samples[i];
    return sum / (double)count;
}
