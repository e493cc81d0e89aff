#include "tui/watch/history.h"

/* The seconds that a sample of each tier gathers. They reach back 2.8 and 34 hours. */
static const double grains[HISTORY_TIERS] = {0, 10, 120};

static const struct {
    enum figure figure;
    bool counter;
    double scale;
} series_rows[SERIES] = {
    [SERIES_RATIO] = {F_RATIO, false, 1},
    [SERIES_USED] = {F_USED, false, 1},
    [SERIES_RSS] = {F_RSS, false, 1},
    [SERIES_MAXMEMORY] = {F_MAXMEMORY, false, 1},
    [SERIES_COMMANDS] = {F_COMMANDS, true, 1},
    [SERIES_HITS] = {F_HITS, true, 1},
    [SERIES_MISSES] = {F_MISSES, true, 1},
    [SERIES_EXPIRED] = {F_EXPIRED, true, 1},
    [SERIES_EVICTED] = {F_EVICTED, true, 1},
    [SERIES_DEFRAG_MOVES] = {F_DEFRAG_HITS, true, 1},
    [SERIES_DEFRAG_CPU] = {F_DEFRAG_CPU_US, true, 1e-6},
};

struct sample sample_of(const struct snapshot *now, const struct snapshot *previous)
{
    struct sample sample = {
        .time = now->figures[F_TAKEN],
        .span = (float)known_or(snapshot_span(previous, now), 0),
        .restarted = previous && snapshot_restarted(previous, now),
    };

    for (size_t i = 0; i < SERIES; i++) {
        enum figure figure = series_rows[i].figure;
        double value =
            series_rows[i].counter ? snapshot_rate(previous, now, figure) : now->figures[figure];
        sample.values[i] = (float)(value * series_rows[i].scale);
    }
    return sample;
}

static size_t oldest_of(const struct tier *tier)
{
    return tier->count > TIER_SAMPLES ? tier->count - TIER_SAMPLES : 0;
}

/* Makes `mean` stand for `later` too, which counts for `weight` of the whole. */
static void merge(struct sample *mean, const struct sample *later, float weight)
{
    for (size_t i = 0; i < SERIES; i++)
        if (isnan(mean->values[i]))
            mean->values[i] = later->values[i];
        else if (!isnan(later->values[i]))
            mean->values[i] += (later->values[i] - mean->values[i]) * weight;
    mean->restarted |= later->restarted;
    mean->troubled |= later->troubled;
}

static void tier_add(struct tier *tier, double grain, const struct sample *sample)
{
    struct sample *last = &tier->ring[(tier->count - 1) % TIER_SAMPLES];

    if (tier->count > 0 && grain > 0 && floor(last->time / grain) == floor(sample->time / grain)) {
        float added = (float)(sample->time - last->time);

        last->span += added;
        last->time = sample->time;
        merge(last, sample, last->span > 0 ? added / last->span : 1);
    } else {
        tier->ring[tier->count++ % TIER_SAMPLES] = *sample;
    }
}

void history_add(struct history *history, const struct sample *sample)
{
    const struct tier *finest = &history->tiers[0];

    if (finest->count == 0 ||
        sample->time < finest->ring[(finest->count - 1) % TIER_SAMPLES].time) {
        history->began = sample->time;
        for (size_t i = 0; i < HISTORY_TIERS; i++)
            history->tiers[i].count = 0;
    }
    for (size_t i = 0; i < HISTORY_TIERS; i++)
        tier_add(&history->tiers[i], grains[i], sample);
}

static const struct tier *finest_reaching(const struct history *history, double start)
{
    const struct tier *tier = history->tiers;

    while (tier + 1 < history->tiers + HISTORY_TIERS && tier->count > TIER_SAMPLES &&
           tier->ring[oldest_of(tier) % TIER_SAMPLES].time > start)
        tier++;
    return tier;
}

/* Between two samples a gauge is taken to have moved evenly, which draws a slope and not stairs. */
static struct sample sample_at(const struct sample *sample, const struct sample *before,
                               double time)
{
    struct sample point = *sample;
    float back = sample->span > 0 ? (float)fmax(sample->time - time, 0) / sample->span : 0;

    point.restarted &= time >= sample->time;
    for (size_t i = 0; i < SERIES && before && back > 0; i++)
        if (!series_rows[i].counter && i != SERIES_MAXMEMORY && !isnan(before->values[i]))
            point.values[i] += (before->values[i] - point.values[i]) * back;
    return point;
}

/* Columns end at whole multiples of their width, so that the past scrolls and does not shimmer. */
void history_resample(const struct history *history, double end, double seconds,
                      struct sample *columns, int count)
{
    double step = seconds / count, start = (ceil(end / step) - count) * step;
    const struct tier *tier = finest_reaching(history, start);
    const struct sample *before = NULL;

    for (int x = 0; x < count; x++) {
        columns[x] = (struct sample){.time = start + (x + 1) * step};
        for (size_t i = 0; i < SERIES; i++)
            columns[x].values[i] = NAN;
    }
    for (size_t i = oldest_of(tier); i < tier->count && count > 0; i++) {
        const struct sample *sample = &tier->ring[i % TIER_SAMPLES];
        double last = ceil((sample->time - start) / step) - 1;
        double first = fmin(last, floor((sample->time - sample->span - start) / step));

        for (int x = (int)fmin(fmax(first, 0), count); x <= last && x < count; x++) {
            struct sample *column = &columns[x];
            struct sample point = sample_at(sample, before, x == last ? INFINITY : column->time);
            float covered = (float)(fmin(sample->time, column->time) -
                                    fmax(sample->time - sample->span, column->time - step));

            column->span += covered;
            merge(column, &point, column->span > 0 ? covered / column->span : 1);
        }
        before = sample;
    }
}
