/* Plays a recording into nodes, as feeds would have filled them.
 *
 * A seek plays only the last minute before its target. The history and the timeline before that
 * come from a second set of nodes, which trails behind and reads every snapshot in spare time. */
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
    bool past_missing; /* after a seek beyond the trailing nodes, until they have caught up */

    /* Private. */
    struct recording *recording;
    struct node *nodes, *trailing;
    struct moment *moments;
    size_t next, trailed; /* the snapshots that each set is to be given */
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
/* The time that the nodes have reached, which may lag behind a seek. */
double playback_reached(const struct playback *playback);
