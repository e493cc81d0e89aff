#include "defrag/pass.h"

#include "defrag/ctl.h"

enum {
    /* A round frees at least this much, and walks at most this many objects for each move. */
    ROUND_BYTES = 64 << 20,
    WALKS_PER_MOVE = 8,
    ROUND_LIMIT = 16,
    COST_STEP = 1000, /* nanoseconds, roughly */
};

void pass_begin(struct pass *pass, bool move_all)
{
    pass->stage = PASS_QUEUED;
    pass->stop = STOP_NONE;
    pass->planned_bytes = 0;
    pass->reclaimed_bytes = 0;
    pass->planned_moves = 0;
    pass->moves_before = pass->mover.moves;
    pass->mover.move_all = move_all;
    pass->mover.starved = false;
}

/* The walk meets a slab's objects in no order, so slabs empty only near its end. Taking the
 * victims a part at a time returns memory as the pass goes, for the price of more walks. */
static unsigned count_rounds(const struct pass *pass)
{
    size_t rounds = 1;

    while (rounds < ROUND_LIMIT && 2 * rounds * ROUND_BYTES <= pass->planned_bytes &&
           2 * rounds * pass->mover.heap->objects <= WALKS_PER_MOVE * pass->planned_moves)
        rounds *= 2;
    return (unsigned)rounds;
}

static void begin_sweep(struct pass *pass)
{
    struct mover *mover = &pass->mover;

    pass->stage = PASS_SWEEPING;
    pass->planned_moves =
        mover->move_all ? mover->heap->objects : plan_held_holes(&mover->heap->plan);
    mover->round = 0;
    mover->rounds = mover->move_all ? 1 : count_rounds(pass);
}

static void end_round(struct pass *pass)
{
    if (++pass->mover.round == pass->mover.rounds) {
        pass_cut_short(pass, STOP_FINISHED);
        return;
    }
    pass->walk.rewind(pass->walk.owner);
    heap_tidy(pass->mover.heap, HEAP_FLUSH_AND_PURGE);
}

static void step(struct pass *pass)
{
    struct heap *heap = pass->mover.heap;

    switch (pass->stage) {
    case PASS_QUEUED:
        /* A cached region looks like an object to jemalloc, and would pin its slab. */
        heap_tidy(heap, HEAP_FLUSH);
        pass->stage = PASS_FLUSHING;
        break;
    case PASS_FLUSHING:
        pass->planned_bytes = plan_begin(&heap->plan);
        pass->stage = PASS_CHOOSING;
        if (!pass->planned_bytes && !pass->mover.move_all)
            pass_cut_short(pass, STOP_FINISHED);
        break;
    case PASS_CHOOSING:
        if (!plan_choose_step(&heap->plan, heap->own_cache, heap->drain))
            begin_sweep(pass);
        break;
    case PASS_SWEEPING:
        if (!pass->walk.step(pass->walk.owner, &pass->mover))
            end_round(pass);
        break;
    case PASS_RELEASING:
        if (!plan_release_step(&heap->plan, heap->drain)) {
            pass->overhead_bytes = sizeof heap->plan + census_clear(&heap->plan.census);
            pass->stage = PASS_ENDING;
            heap_tidy(heap, HEAP_FLUSH_AND_PURGE);
        }
        break;
    case PASS_ENDING:
        ctl_refresh_stats();
        pass->reclaimed_bytes = pass_reclaimed(pass);
        pass->stage = PASS_IDLE;
        break;
    case PASS_IDLE:
        break;
    }
}

void pass_advance(struct pass *pass, int64_t deadline)
{
    struct mover *mover = &pass->mover;

    mover_allow(mover, deadline);
    do {
        step(pass);
        if (mover->starved || mover->heap->plan.census.incomplete)
            pass_cut_short(pass, STOP_NO_MEMORY);
    } while (pass->stage != PASS_IDLE && !mover->heap->tidying && mover_spend(mover, COST_STEP));
}

void pass_cut_short(struct pass *pass, enum pass_stop why)
{
    if (pass->stage == PASS_IDLE || pass->stage >= PASS_RELEASING)
        return;
    pass->stage = PASS_RELEASING;
    pass->stop = why;
    pass->walk.rewind(pass->walk.owner);
}

size_t pass_reclaimed(const struct pass *pass)
{
    if (pass->stage == PASS_IDLE)
        return pass->reclaimed_bytes;
    return pass->planned_bytes ? plan_reclaimed(&pass->mover.heap->plan) : 0;
}

unsigned pass_progress_percent(const struct pass *pass)
{
    uint64_t moves = pass->mover.moves - pass->moves_before;

    if (pass->stop == STOP_FINISHED)
        return pass->stage == PASS_IDLE ? 100 : 99;
    if (!pass->planned_moves)
        return 0;
    return moves < pass->planned_moves ? (unsigned)(moves * 99 / pass->planned_moves) : 99;
}

const char *pass_phase_name(const struct pass *pass)
{
    if (pass->stage == PASS_IDLE)
        return "idle";
    if (pass->stage == PASS_SWEEPING)
        return "sweep";
    return pass->stage < PASS_SWEEPING ? "plan" : "release";
}

const char *pass_stop_name(enum pass_stop stop)
{
    static const char *const names[] = {
        [STOP_NONE] = "none",       [STOP_FINISHED] = "finished",   [STOP_DISABLED] = "disabled",
        [STOP_FLUSHED] = "flushed", [STOP_NO_MEMORY] = "no-memory", [STOP_PAUSED] = "paused",
    };

    return names[stop];
}
