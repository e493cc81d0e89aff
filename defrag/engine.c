#include "defrag/engine.h"

#include "defrag/probe.h"
#include "defrag/usage.h"

#define CHECK_PERIOD (100 * MILLISECOND)
#define PURGE_PERIOD SECOND
#define BACKOFF_LIMIT (64 * SECOND)
#define FREES_POLL (5 * MILLISECOND)
#define FREES_PATIENCE (250 * MILLISECOND)
#define BURST_PERIOD (10 * MILLISECOND)
#define TIDY_POLL (100 * MICROSECOND)

enum {
    /* A slice aims to end here, since its last step can be a long one: jemalloc empties a full
     * cache in one go. */
    SLICE_TARGET_PERCENT = 88,
    SLICE_OVERRUN_PERCENT = 120,
    CATCH_UP_SLICES = 8,
};

static int64_t min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static bool running(const struct defrag *engine)
{
    return engine->pass.stage != PASS_IDLE;
}

static int64_t slice_ns(const struct defrag *engine, int percent)
{
    return engine->options.slice_us * MICROSECOND * percent / 100;
}

void defrag_init(struct defrag *engine, struct heap *heap, struct defrag_walk walk,
                 clock_reader *clock)
{
    *engine = (struct defrag){
        .heap = heap,
        .clock = clock,
        .pass = {.walk = walk, .mover = {.heap = heap, .clock = clock}},
    };
}

/* ---- How much effort ---- */

static unsigned effort_limit(const struct defrag_options *options)
{
    return (unsigned)min(options->effort_max, DEFRAG_EFFORT_LIMIT);
}

/* What the waste deserves now: 0 below the thresholds. */
static unsigned effort_for_waste(const struct defrag *engine)
{
    const struct defrag_options *options = &engine->options;
    const struct heap *heap = engine->heap;

    ctl_refresh_stats();

    int64_t waste = (int64_t)heap_reclaimable(heap);
    double percent = 100.0 * (double)waste / (double)(heap_used(heap) + 1);
    double above = percent - (double)options->threshold_lower;
    double range = (double)(options->threshold_upper - options->threshold_lower);

    if (!waste || waste < options->ignore_bytes || above < 0)
        return 0;
    if (above >= range)
        return effort_limit(options);

    int64_t extra = (int64_t)((double)(options->effort_max - options->effort_min) * above / range);
    return (unsigned)min(options->effort_min + extra, effort_limit(options));
}

static bool was_cut_short(const struct pass *pass)
{
    return pass->stop != STOP_NONE && pass->stop != STOP_FINISHED;
}

/* Effort does not fall during a pass, unless the options now forbid it. One that was cut short
 * holds holes that nobody can use, and gives them back whatever its budget. */
static void raise_effort(struct defrag *engine, int64_t now, unsigned wanted)
{
    int64_t effort = max(max(wanted, engine->pacer.percent), engine->options.effort_min);
    unsigned limit = effort_limit(&engine->options);

    if (was_cut_short(&engine->pass))
        limit = DEFRAG_EFFORT_LIMIT;
    pacer_set_percent(&engine->pacer, now, engine->urgent ? limit : (unsigned)min(effort, limit));
}

static void hurry(struct defrag *engine, int64_t now)
{
    engine->urgent = true;
    engine->due = now;
    raise_effort(engine, now, 0);
}

/* ---- The life of a pass ---- */

static void begin_pass(struct defrag *engine, int64_t now, unsigned effort)
{
    engine->cpu_billed = engine->clock(CLOCK_THREAD_CPUTIME_ID);
    engine->pass_began = engine->tidy_began = engine->due = now;
    pacer_start(&engine->pacer, now, effort);
    pass_begin(&engine->pass, engine->options.move_all);
}

static void end_pass(struct defrag *engine, int64_t now)
{
    const struct pass *pass = &engine->pass;
    bool fruitless =
        pass->stop == STOP_NO_MEMORY ||
        (pass->stop == STOP_FINISHED && pass->reclaimed_bytes < pass->planned_bytes / 4);

    engine->stats.passes++;
    engine->stats.last_stop = pass->stop;
    engine->stats.reclaimed_bytes += pass->reclaimed_bytes;
    engine->stats.running_ns += now - engine->pass_began;
    engine->urgent = false;
    engine->backoff = fruitless ? min(max(2 * engine->backoff, SECOND), BACKOFF_LIMIT) : 0;
    engine->check_due = engine->rested = now + engine->backoff;
    engine->checked_frees = HEAP_UNCHECKED; /* the pass changed the waste: look again */
    if (engine->again || engine->options.move_all)
        defrag_start(engine);
}

/* A core that has slept comes back with cold caches, which can double the cost of a slice. So a
 * thread with nothing else to do oversleeps by this much, and then makes up for it in one run of
 * slices. The owner still has a turn between any two. */
static int64_t doze(const struct defrag *engine)
{
    return BURST_PERIOD * (100 - engine->pacer.percent) / 100;
}

static void charge(struct defrag *engine, int64_t began, int64_t cpu)
{
    engine->stats.cpu_ns += cpu;
    pacer_charge(&engine->pacer, began, cpu,
                 CATCH_UP_SLICES * slice_ns(engine, 100) +
                     doze(engine) * engine->pacer.percent / 100);
}

static void run_slice(struct defrag *engine, int64_t began)
{
    struct defrag_stats *stats = &engine->stats;

    PROBE(defrag_begin);
    pass_advance(&engine->pass, began + slice_ns(engine, SLICE_TARGET_PERCENT));
    PROBE(defrag_end);

    int64_t ended = engine->clock(CLOCK_MONOTONIC);
    stats->slices++;
    stats->overruns += ended - began > slice_ns(engine, SLICE_OVERRUN_PERCENT);
    stats->longest_slice_ns = max(stats->longest_slice_ns, ended - began);
    engine->tidy_began = ended;
    if (!running(engine))
        end_pass(engine, ended);
}

/* ---- Chores, with or without a pass ---- */

static bool check_wanted(const struct defrag *engine)
{
    return engine->options.enabled && engine->heap->can_defrag && !engine->paused &&
           engine->checked_frees != engine->heap->frees &&
           !(running(engine) && engine->pacer.percent == effort_limit(&engine->options));
}

static void check_waste(struct defrag *engine, int64_t now)
{
    unsigned effort = effort_for_waste(engine);

    engine->checked_frees = engine->heap->frees;
    if (running(engine))
        raise_effort(engine, now, effort);
    else if (effort)
        begin_pass(engine, now, effort);
}

static void purge_in_background(struct defrag *engine, int64_t now)
{
    engine->purged_frees = engine->heap->frees;
    engine->tidy_began = now;
    heap_tidy(engine->heap, HEAP_FLUSH_AND_PURGE);
}

/* Objects that another thread is about to free would be planned for, and never seen. That does no
 * harm but to the plan, so a steady stream of them holds a pass up only for a while. */
static bool awaits_frees(const struct defrag *engine, int64_t now)
{
    return engine->pass.stage == PASS_QUEUED && engine->heap->doomed_bytes &&
           now < engine->pass_began + FREES_PATIENCE;
}

/* Does what is most pressing, and one slice at most. The heap is not being tidied. */
static void work(struct defrag *engine, int64_t now)
{
    if (engine->pass.stage == PASS_FLUSHING) {
        run_slice(engine, now);
        return;
    }
    if (running(engine) && (now < engine->pacer.due || awaits_frees(engine, now)))
        return;
    if (now >= engine->purge_due && engine->purged_frees != engine->heap->frees) {
        engine->purge_due = now + PURGE_PERIOD;
        purge_in_background(engine, now);
    } else if (now >= engine->check_due) {
        /* At a small budget, looking must not crowd out moving. */
        engine->check_due = now + (running(engine) ? 10 : 1) * CHECK_PERIOD;
        if (check_wanted(engine))
            check_waste(engine, now);
    } else if (running(engine)) {
        run_slice(engine, now);
    }
}

/* A pass pays for every purge while it lasts, since its pages and the owner's are purged together.
 * So that it still gets somewhere, timed purges may take half of its budget at most. */
static void bill_tidying(struct defrag *engine)
{
    int64_t cpu = engine->heap->tidy_cpu_ns - engine->tidy_cpu_billed;

    engine->tidy_cpu_billed += cpu;
    if (!cpu || engine->pass.stage <= PASS_QUEUED)
        return;
    charge(engine, engine->tidy_began, cpu);
    engine->purge_due =
        max(engine->purge_due, engine->tidy_began + 2 * cpu * 100 / engine->pacer.percent);
}

static bool may_doze(const struct defrag *engine, int64_t now)
{
    return engine->pacer.due > now && engine->pass.stage < PASS_RELEASING &&
           now - engine->last_busy > BURST_PERIOD / 2;
}

static int64_t next_due(const struct defrag *engine)
{
    int64_t now = engine->clock(CLOCK_MONOTONIC);

    if (engine->heap->tidying)
        return now + max(TIDY_POLL, (now - engine->tidy_began) / 3);
    if (awaits_frees(engine, now))
        return now + FREES_POLL;
    if (running(engine))
        return engine->pacer.due + (may_doze(engine, now) ? doze(engine) : 0);
    return min(max(engine->check_due, now), now + CHECK_PERIOD);
}

void defrag_run(struct defrag *engine, bool alone)
{
    int64_t now = engine->clock(CLOCK_MONOTONIC);
    bool billable = running(engine);

    if (!alone)
        engine->last_busy = now;
    if (billable && !alone)
        engine->cpu_billed = engine->clock(CLOCK_THREAD_CPUTIME_ID);
    if (heap_tidied(engine->heap)) {
        bill_tidying(engine);
        work(engine, now);
    }
    if (billable) {
        int64_t cpu = engine->clock(CLOCK_THREAD_CPUTIME_ID) - engine->cpu_billed;

        engine->cpu_billed += cpu;
        charge(engine, now, cpu);
    }
    engine->due = next_due(engine);
}

/* ---- The owner's controls ---- */

void defrag_configure(struct defrag *engine, const struct defrag_options *options)
{
    int64_t now = engine->clock(CLOCK_MONOTONIC);
    bool switched_off = engine->options.enabled && !options->enabled;

    engine->options = *options;
    if (switched_off)
        defrag_stop(engine, STOP_DISABLED);
    if (running(engine))
        raise_effort(engine, now, 0);
    else if (engine->options.move_all)
        defrag_start(engine);
    engine->checked_frees = HEAP_UNCHECKED;
    engine->due = engine->check_due = now;
}

bool defrag_start(struct defrag *engine)
{
    int64_t now = engine->clock(CLOCK_MONOTONIC);

    if (!engine->heap->can_defrag)
        return false;
    engine->again = engine->pass.stage >= PASS_RELEASING || engine->paused;
    if (engine->paused)
        return true;
    if (!running(engine))
        begin_pass(engine, now, effort_limit(&engine->options));
    hurry(engine, now);
    return true;
}

void defrag_stop(struct defrag *engine, enum pass_stop why)
{
    engine->again = false;
    if (!running(engine))
        return;
    pass_cut_short(&engine->pass, why);
    hurry(engine, engine->clock(CLOCK_MONOTONIC));
}

void defrag_pause(struct defrag *engine, bool paused)
{
    if (paused == engine->paused)
        return;
    engine->paused = paused;
    if (paused) {
        /* A pass that the waste started is started by it again. */
        bool owed = engine->again || (engine->urgent && engine->pass.stage < PASS_RELEASING);

        defrag_stop(engine, STOP_PAUSED);
        engine->again = owed;
    } else if (engine->again || engine->options.move_all) {
        defrag_start(engine);
    } else {
        engine->checked_frees = HEAP_UNCHECKED;
    }
}

void defrag_press(struct defrag *engine, bool pass_wanted)
{
    int64_t now = engine->clock(CLOCK_MONOTONIC);

    if (!running(engine))
        engine->due = engine->purge_due = now;
    if (pass_wanted && engine->options.enabled && now >= engine->rested)
        defrag_start(engine);
}

void defrag_purge(struct defrag *engine)
{
    purge_in_background(engine, engine->clock(CLOCK_MONOTONIC));
    heap_await_tidy(engine->heap);
    engine->tidy_cpu_billed = engine->heap->tidy_cpu_ns;
    if (engine->pass.stage == PASS_FLUSHING)
        heap_tidy(engine->heap, HEAP_FLUSH);
}

unsigned defrag_lend_budget(struct defrag *engine, int64_t began, int64_t cpu)
{
    if (!running(engine))
        return effort_limit(&engine->options);
    engine->cpu_billed += cpu;
    pacer_charge(&engine->pacer, began, cpu, 0);
    return (engine->pacer.percent + 1) / 2;
}

void defrag_reset_stats(struct defrag *engine)
{
    struct pass *pass = &engine->pass;

    engine->stats = (struct defrag_stats){0};
    pass->moves_before -= pass->mover.moves;
    pass->mover.moves = pass->mover.pointers = 0;
}

unsigned defrag_effort(const struct defrag *engine)
{
    return running(engine) ? engine->pacer.percent : 0;
}

int64_t defrag_pass_age(const struct defrag *engine)
{
    return running(engine) ? engine->clock(CLOCK_MONOTONIC) - engine->pass_began : 0;
}
