#include "core/base/stopwatch.h"

#include <stdio.h>
#include <string.h>

/* The kernel keeps time by the counter only if it is steady, and the same on every core. */
static bool kernel_trusts_cycles(void)
{
    FILE *file = fopen("/sys/devices/system/clocksource/clocksource0/current_clocksource", "re");
    char name[16];

    if (!file)
        return false;

    bool trusts = fgets(name, sizeof name, file) && strcmp(name, "tsc\n") == 0;
    fclose(file);
    return trusts;
}

void stopwatch_init(struct stopwatch *stopwatch)
{
    *stopwatch = (struct stopwatch){.tick_ns = 1, .trusts_cycles = kernel_trusts_cycles()};
    stopwatch->base_ns = clock_ns(CLOCK_MONOTONIC);
    stopwatch->base_cycles = stopwatch_cycles();
}

void stopwatch_calibrate(struct stopwatch *stopwatch)
{
    int64_t now = clock_ns(CLOCK_MONOTONIC);
    int64_t cycles = stopwatch_cycles();

    if (!stopwatch->trusts_cycles || now - stopwatch->base_ns < SECOND)
        return;
    if (cycles > stopwatch->base_cycles) {
        stopwatch->tick_ns =
            (double)(now - stopwatch->base_ns) / (double)(cycles - stopwatch->base_cycles);
        stopwatch->counts_cycles = true;
    }
    stopwatch->base_ns = now;
    stopwatch->base_cycles = cycles;
}
