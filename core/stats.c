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

void peak_age(struct peak *peak, int64_t now)
{
    int64_t period = now / (4 * SECOND);

    if (period != peak->period)
        *peak = (struct peak){.previous = peak->current, .period = period};
}

size_t peak_recent(const struct peak *peak)
{
    return peak->current > peak->previous ? peak->current : peak->previous;
}

static void count_code(struct stats *stats, const char code[static ERROR_CODE_SIZE])
{
    for (struct error_count *error = stats->errors; error < stats->errors + ERROR_CODE_LIMIT;
         error++) {
        if (!error->count)
            memcpy(error->code, code, sizeof error->code);
        if (strcmp(error->code, code) == 0) {
            error->count++;
            return;
        }
    }
}

bool stats_count_error(struct stats *stats, struct reply *reply)
{
    if (!reply->error_code[0])
        return false;
    stats->error_replies++;
    count_code(stats, reply->error_code);
    reply->error_code[0] = '\0';
    return true;
}
