/* All that `snug top` knows of one server, live or replayed. It holds no pointers but to constants,
 * so assignment freezes it. It is too large for a stack. */
#pragma once

#include "tui/watch/history.h"
#include "tui/watch/timeline.h"

enum {
    TROUBLE_SIZE = 256
};

struct node {
    char name[WORD_SIZE];
    char trouble[TROUBLE_SIZE]; /* why its figures are stale, escaped; or empty */
    bool has_figures;
    bool departed;       /* its cluster no longer lists it */
    size_t rounds;       /* the intervals that have brought figures, or trouble */
    double restarted_at; /* when a restart was last seen; or unknown */

    struct snapshot now;
    struct diagnosis diagnosis;
    struct sample latest;
    struct history history;
    struct timeline timeline;

    /* Private. */
    struct snapshot sampled;  /* that `latest` came from */
    struct snapshot marks[2]; /* the older is the doctor's `before` */
    double pace;              /* the seconds between the last two samples */
};

void node_init(struct node *node, const char *name);

/* Takes in the snapshot of a new interval. */
void node_advance(struct node *node, const struct snapshot *snapshot);
/* Takes in one from between intervals, which adds nothing to the history. */
void node_amend(struct node *node, const struct snapshot *snapshot);
/* Makes this the latest interval, with no trends from before it. The history is left alone. */
void node_resume(struct node *node, const struct snapshot *snapshot, const struct sample *sample);

/* The gravest finding, or NULL if none is even a warning. */
const struct finding *node_worst_finding(const struct node *node);
