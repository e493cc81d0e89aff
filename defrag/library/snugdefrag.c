#include "defrag/library/snugdefrag.h"

#include <stdlib.h>

#include "defrag/engine.h"
#include "defrag/usage.h"

enum {
    SLOTS_AT_A_TIME = 512
};

struct snug_heap {
    struct heap *heap;
    struct defrag engine;
    snug_walk *walk;
    void *owner;
    size_t cursor;
};

struct snug_mover {
    struct mover *mover;
};

static const struct defrag_options defaults = {
    .enabled = true,
    .ignore_bytes = 4 << 20,
    .threshold_lower = 10,
    .threshold_upper = 100,
    .effort_min = 1,
    .effort_max = DEFRAG_EFFORT_LIMIT,
    .slice_us = 250,
};

/* ---- The walk ---- */

static void rewind_walk(void *context)
{
    struct snug_heap *heap = context;

    heap->cursor = 0;
}

static bool step_walk(void *context, struct mover *mover)
{
    struct snug_heap *heap = context;

    return heap->walk(heap->owner, &(struct snug_mover){mover}, &heap->cursor);
}

size_t snug_visit(struct snug_mover *mover, void *slots, size_t count)
{
    size_t done = 0;

    /* A call always tries some, or a step that starts over at its first slot might never end. */
    do {
        size_t part = count - done < SLOTS_AT_A_TIME ? count - done : SLOTS_AT_A_TIME;

        if (!mover_visit(mover->mover, (uint64_t *)slots + done, part))
            break;
        done += part;
    } while (done < count && !mover->mover->stopped);
    return done;
}

/* ---- Memory ---- */

struct snug_heap *snug_heap_create(snug_walk *walk, void *owner)
{
    struct snug_heap *heap = malloc(sizeof *heap);

    if (!heap)
        return NULL;
    *heap = (struct snug_heap){.heap = heap_create(), .walk = walk, .owner = owner};
    if (!heap->heap || !heap->heap->can_defrag) {
        snug_heap_destroy(heap);
        return NULL;
    }
    defrag_init(&heap->engine, heap->heap, (struct defrag_walk){heap, rewind_walk, step_walk},
                clock_ns);
    defrag_configure(&heap->engine, &defaults);
    return heap;
}

void snug_heap_destroy(struct snug_heap *heap)
{
    if (heap && heap->heap)
        heap_destroy(heap->heap);
    free(heap);
}

void *snug_alloc(struct snug_heap *heap, size_t size)
{
    return heap_alloc(heap->heap, size);
}

void *snug_realloc(struct snug_heap *heap, void *object, size_t size)
{
    return object ? heap_resize(heap->heap, object, sallocx(object, 0), size)
                  : heap_alloc(heap->heap, size);
}

void snug_free(struct snug_heap *heap, void *object)
{
    if (object)
        heap_free(heap->heap, object, sallocx(object, 0));
}

/* ---- Passes ---- */

static int64_t ns_until_due(const struct defrag *engine)
{
    int64_t left = engine->due - clock_ns(CLOCK_MONOTONIC);

    return left > 0 ? left : 0;
}

int64_t snug_tick(struct snug_heap *heap)
{
    int64_t left = ns_until_due(&heap->engine);

    if (!left) {
        defrag_run(&heap->engine, false);
        left = ns_until_due(&heap->engine);
    }
    return left < 100 * MILLISECOND ? (left + MICROSECOND - 1) / MICROSECOND : 100000;
}

/* The caller is waiting, so the pacer's pauses are left out. */
static void finish_pass(struct defrag *engine)
{
    while (defrag_effort(engine)) {
        heap_await_tidy(engine->heap);
        pacer_start(&engine->pacer, clock_ns(CLOCK_MONOTONIC), engine->pacer.percent);
        defrag_run(engine, false);
    }
}

size_t snug_defrag(struct snug_heap *heap)
{
    struct defrag *engine = &heap->engine;
    uint64_t before = engine->stats.reclaimed_bytes;

    /* One under way was planned before the latest frees. */
    finish_pass(engine);
    defrag_start(engine);
    finish_pass(engine);
    defrag_purge(engine);
    return engine->stats.reclaimed_bytes - before;
}

/* ---- Options and figures ---- */

bool snug_set(struct snug_heap *heap, enum snug_option option, int64_t value)
{
    struct defrag_options options = heap->engine.options;
    int64_t enabled = options.enabled;
    const struct {
        int64_t *field, min, max;
    } rows[] = {
        [SNUG_AUTOMATIC] = {&enabled, 0, 1},
        [SNUG_THRESHOLD_BYTES] = {&options.ignore_bytes, 0, INT64_MAX},
        [SNUG_THRESHOLD_PERCENT] = {&options.threshold_lower, 0, 1000},
        [SNUG_CPU_MIN_PERCENT] = {&options.effort_min, 1, DEFRAG_EFFORT_LIMIT},
        [SNUG_CPU_MAX_PERCENT] = {&options.effort_max, 1, DEFRAG_EFFORT_LIMIT},
        [SNUG_SLICE_US] = {&options.slice_us, 50, 100000},
    };

    if ((size_t)option >= sizeof rows / sizeof *rows || value < rows[option].min ||
        value > rows[option].max)
        return false;
    *rows[option].field = value;
    options.enabled = enabled;
    defrag_configure(&heap->engine, &options);
    return true;
}

uint64_t snug_get(const struct snug_heap *heap, enum snug_figure figure)
{
    switch (figure) {
    case SNUG_OBJECTS:
        return heap->heap->objects;
    case SNUG_USED_BYTES:
        return heap_used(heap->heap);
    case SNUG_RECLAIMABLE_BYTES:
        ctl_refresh_stats();
        return heap_reclaimable(heap->heap);
    case SNUG_CPU_PERCENT:
        return defrag_effort(&heap->engine);
    case SNUG_PASSES:
        return heap->engine.stats.passes;
    case SNUG_MOVES:
        return heap->engine.pass.mover.moves;
    case SNUG_RECLAIMED_BYTES:
        return heap->engine.stats.reclaimed_bytes;
    }
    return 0;
}
