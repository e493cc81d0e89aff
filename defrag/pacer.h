/* Holds work to a share of one CPU.
 *
 * Work that took `cpu` earns a pause: the next may start cpu × 100 / percent after this one was
 * due. Counting from when it was due, not from when it ran, makes up for late wake-ups. The pacer
 * reads no clock; all times are its caller's, in nanoseconds. */
#pragma once

#include <stdint.h>

struct pacer {
    unsigned percent;
    int64_t due; /* when the next work may start */
};

void pacer_start(struct pacer *pacer, int64_t now, unsigned percent);

/* A pause under way is rescaled to the new share. */
void pacer_set_percent(struct pacer *pacer, int64_t now, unsigned percent);

/* Accounts for work that started at `began`. If it started late, at most `catch_up` of the CPU
 * time that went unused is made up for later. */
void pacer_charge(struct pacer *pacer, int64_t began, int64_t cpu, int64_t catch_up);
