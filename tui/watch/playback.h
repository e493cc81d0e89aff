/* Plays a recording into nodes, as feeds would have filled them. */
#pragma once

#include <stdint.h>

#include "doctor/file/recording.h"
#include "tui/watch/node.h"

/* Times are Unix times, made to run one way. */
struct playback {
    double start, end;
    double position; /* that the nodes are at, or are on their way to */
    double speed;
    bool paused;

    /* Private. */
    struct recording *recording;
    struct node *nodes;
    struct moment *moments;
    size_t next; /* the snapshot to play */
    int64_t clock;
};

/* Takes over the recording, even if it fails. There is a node for each of its nodes. */
bool playback_open(struct playback *playback, struct recording *recording, struct node *nodes,
                   struct error *error);
void playback_close(struct playback *playback);

/* Plays what has fallen due, but for no longer than a keystroke can wait. Returns the seconds until
 * there is more. */
double playback_run(struct playback *playback);
/* Plays the next snapshot, whenever it is due. Returns false at the end. */
bool playback_step(struct playback *playback);
void playback_seek(struct playback *playback, double time);

bool playback_has_ended(const struct playback *playback);
/* The time that the nodes have reached, which lags behind a long seek. */
double playback_reached(const struct playback *playback);
