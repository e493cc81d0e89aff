/* A server's past, in constant memory: the latest samples as they came, and a day and more of
 * means. It holds no pointers, and starts as zeros. */
#pragma once

#include "doctor/diagnosis.h"

enum series {
    SERIES_RATIO,
    SERIES_USED,
    SERIES_RSS,
    SERIES_MAXMEMORY,
    SERIES_COMMANDS, /* the rest are for each second */
    SERIES_HITS,
    SERIES_MISSES,
    SERIES_EXPIRED,
    SERIES_EVICTED,
    SERIES_DEFRAG_MOVES,
    SERIES_DEFRAG_CPU, /* a share of one core; only snug tells */
    SERIES
};

struct sample {
    double time;
    float span; /* the seconds before `time` that it stands for; 0 after a gap */
    float values[SERIES];
    bool restarted;
    bool troubled; /* the doctor had a warning, or worse */
};

enum {
    HISTORY_TIERS = 3,
    TIER_SAMPLES = 1024,
};

struct history {
    struct tier {
        struct sample ring[TIER_SAMPLES];
        size_t count; /* ever added */
    } tiers[HISTORY_TIERS];
    double began;
};

/* `previous` is the snapshot before, or NULL. A rate across a restart or a reset is unknown. */
struct sample sample_of(const struct snapshot *now, const struct snapshot *previous);

/* If time has run backwards, the history begins again. */
void history_add(struct history *history, const struct sample *sample);

/* Divides the `seconds` up to `end` into `count` columns, and gives a sample for each. Where there
 * is none, its values are unknown. */
void history_resample(const struct history *history, double end, double seconds,
                      struct sample *columns, int count);
