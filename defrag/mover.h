/* Moves objects out of victim slabs. This is the side of the engine that an owner's walk sees.
 *
 * A *slot* is the 8-byte word that holds the only pointer to a movable object, or no address at
 * all. Its top 16 and low 4 bits are the owner's, and survive a move. Objects are moved with
 * memcpy(), so none may point into itself. */
#pragma once

#include "defrag/clock.h"
#include "defrag/heap.h"

#define SLOT_ADDRESS_MASK UINT64_C(0x0000fffffffffff0)

struct mover {
    struct heap *heap;
    clock_reader *clock;
    struct chart *chart; /* if set, the slots are only shown to this, and nothing moves */
    bool move_all;
    unsigned round;  /* victims of other rounds are left alone */
    unsigned rounds; /* a power of two */

    int64_t deadline;
    int64_t unclocked; /* estimated nanoseconds since the clock was read */
    bool stopped;      /* for this slice */
    bool starved;      /* a hole could not be had */

    uint64_t pointers; /* seen, ever */
    uint64_t moves;
};

/* Moves what must move among `count` adjacent slots, which must not themselves be inside one of
 * the objects that they point to. Only the objects that move are read.
 *
 * False if the slice ran out first. The walk should then return, and show the same slots again
 * next time: what has moved is safe now, so no object moves twice. */
bool mover_visit(struct mover *mover, void *slots, size_t count);

/* Accounts for about `ns` of the walk's own work. False once the slice has run out. */
bool mover_spend(struct mover *mover, int64_t ns);

/* For the engine: starts a slice. */
void mover_allow(struct mover *mover, int64_t deadline);
