/* One defrag pass, as a sequence of resumable steps: plan, sweep, release.
 *
 * It knows what comes next, and the engine knows when. */
#pragma once

#include "defrag/mover.h"

/* The owner's walk over its slots. Between two steps the owner may change anything, as long as
 * each object that lives through the whole walk is still shown at least once. An object that is
 * missed is not harmed; it only pins its slab. */
struct defrag_walk {
    void *owner;
    /* Goes back to the start. Called after every walk, finished or not. */
    void (*rewind)(void *owner);
    /* Shows the mover a few thousand slots at most. False when the walk has reached its end. */
    bool (*step)(void *owner, struct mover *mover);
};

enum pass_stage {
    PASS_IDLE,
    PASS_QUEUED,
    PASS_FLUSHING, /* the next step must follow the flush at once, before the cache refills */
    PASS_CHOOSING,
    PASS_SWEEPING,
    PASS_RELEASING,
    PASS_ENDING,
};

/* Why a pass stopped. */
enum pass_stop {
    STOP_NONE,
    STOP_FINISHED,
    STOP_DISABLED,
    STOP_FLUSHED,
    STOP_NO_MEMORY,
    STOP_PAUSED,
};

struct pass {
    struct defrag_walk walk;
    struct mover mover;
    enum pass_stage stage;
    enum pass_stop stop;

    size_t planned_bytes;
    size_t reclaimed_bytes; /* these two are set when it ends */
    size_t overhead_bytes;
    size_t planned_moves;
    uint64_t moves_before;
};

void pass_begin(struct pass *pass, bool move_all);

/* Works until the deadline, or until it has to wait for the heap to be tidied, which must be over
 * before the next call. */
void pass_advance(struct pass *pass, int64_t deadline);

/* Skips to the release. */
void pass_cut_short(struct pass *pass, enum pass_stop why);

/* Bytes of slabs given back so far, or by the last pass. Reads the latest statistics. */
size_t pass_reclaimed(const struct pass *pass);
unsigned pass_progress_percent(const struct pass *pass);
const char *pass_phase_name(const struct pass *pass);
const char *pass_stop_name(enum pass_stop stop);
