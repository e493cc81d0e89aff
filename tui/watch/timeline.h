/* The findings that have come and gone. It holds no pointers but to constants, and starts as zeros.
 * When it is full, the oldest that has ended makes room. */
#pragma once

#include "doctor/diagnosis.h"

enum {
    TIMELINE_EPISODES = 128
};

struct episode {
    const char *id;
    double began, last_seen;
    bool open;
    enum severity severity; /* these three are from its worst moment */
    double bytes;
    char summary[SUMMARY_SIZE];
};

struct timeline {
    struct episode episodes[TIMELINE_EPISODES]; /* in the order that they began */
    size_t count;
};

/* A finding that comes back within seconds is still the same episode. */
void timeline_note(struct timeline *timeline, const struct diagnosis *diagnosis, double time);
void timeline_note_restart(struct timeline *timeline, double time);

/* Forgets what happened after `time`. */
void timeline_rewind(struct timeline *timeline, double time);
