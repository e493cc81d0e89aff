/* Times commands for less than the system's clock costs.
 *
 * Reading that clock makes the processor finish all that it has begun, prefetches included. So
 * where the kernel trusts the cycle counter, the stopwatch reads the counter, as soon as it has
 * compared the two for a second. Its readings are in *ticks*, and last until the next calibration.
 */
#pragma once

#include <stdbool.h>

#include "defrag/clock.h"

struct stopwatch {
    int64_t reading; /* the latest */
    double tick_ns;
    bool counts_cycles;

    bool trusts_cycles;
    int64_t base_ns; /* one moment, by the clock and by the counter */
    int64_t base_cycles;
};

void stopwatch_init(struct stopwatch *stopwatch);
/* To be called now and then, when nothing is being timed. */
void stopwatch_calibrate(struct stopwatch *stopwatch);

static inline int64_t stopwatch_cycles(void)
{
#ifdef __x86_64__
    return (int64_t)__builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

static inline void stopwatch_read(struct stopwatch *stopwatch)
{
    stopwatch->reading = stopwatch->counts_cycles ? stopwatch_cycles() : clock_ns(CLOCK_MONOTONIC);
}

/* The reading that comes `ns` after the latest. */
static inline int64_t stopwatch_later(const struct stopwatch *stopwatch, int64_t ns)
{
    return stopwatch->reading + (int64_t)((double)ns / stopwatch->tick_ns);
}

/* Takes a reading, and returns the nanoseconds since an earlier one. */
static inline int64_t stopwatch_since(struct stopwatch *stopwatch, int64_t start)
{
    stopwatch_read(stopwatch);
    return stopwatch->reading > start
               ? (int64_t)((double)(stopwatch->reading - start) * stopwatch->tick_ns)
               : 0;
}
