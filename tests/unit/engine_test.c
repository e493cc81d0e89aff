/* The engine on a fake clock, with an array of numbered objects for its owner. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "defrag/engine.h"
#include "defrag/usage.h"

/* Both kinds of slab: most classes have the default, and these have several blocks. */
const char *malloc_conf = "slab_sizes:32-32:4|128-128:8";

enum {
    OBJECTS = 120000,
    SLOTS_PER_STEP = 500,
};

#define OWNER_BITS UINT64_C(0xabcd000000000005)

struct owner {
    struct heap *heap;
    struct defrag engine;
    unsigned short seed[3];
    size_t cursor;
    uint64_t slots[OBJECTS];
    uint32_t sizes[OBJECTS];
    unsigned moves[OBJECTS];
};

/* Each look at the clock takes 5 us, all of it on the CPU. */
static int64_t wall_time;
static int64_t cpu_time;

static int64_t fake_clock(clockid_t clock)
{
    wall_time += 5 * MICROSECOND;
    cpu_time += 5 * MICROSECOND;
    return clock == CLOCK_MONOTONIC ? wall_time : cpu_time;
}

static size_t below(struct owner *owner, size_t bound)
{
    return (size_t)nrand48(owner->seed) % bound;
}

static unsigned char *object_at(const struct owner *owner, size_t i)
{
    return (unsigned char *)(uintptr_t)(owner->slots[i] & SLOT_ADDRESS_MASK);
}

static void drop(struct owner *owner, size_t i)
{
    if (owner->slots[i])
        heap_free(owner->heap, object_at(owner, i), owner->sizes[i]);
    owner->slots[i] = 0;
}

static void put(struct owner *owner, size_t i, size_t size)
{
    void *object = memset(heap_alloc(owner->heap, size), (int)(i % 251), size);

    drop(owner, i);
    owner->slots[i] = OWNER_BITS | (uintptr_t)object;
    owner->sizes[i] = (uint32_t)size;
}

static void assert_intact(const struct owner *owner)
{
    for (size_t i = 0; i < OBJECTS; i++) {
        const unsigned char *object = object_at(owner, i);

        if (!object)
            continue;
        assert_int_equal(owner->slots[i] & ~SLOT_ADDRESS_MASK, OWNER_BITS);
        assert_int_equal(object[0], i % 251);
        assert_int_equal(memcmp(object, object + 1, owner->sizes[i] - 1), 0);
    }
}

static void rewind_walk(void *owner)
{
    ((struct owner *)owner)->cursor = 0;
}

static bool step(void *context, struct mover *mover)
{
    struct owner *owner = context;
    uint64_t *slots = &owner->slots[owner->cursor];
    uint64_t before[SLOTS_PER_STEP];

    memcpy(before, slots, sizeof before);

    bool whole = mover_visit(mover, slots, SLOTS_PER_STEP);
    for (size_t i = 0; i < SLOTS_PER_STEP; i++)
        owner->moves[owner->cursor + i] += slots[i] != before[i];
    owner->cursor += whole ? SLOTS_PER_STEP : 0;
    return owner->cursor < OBJECTS;
}

static const struct defrag_options usual = {
    .enabled = true,
    .ignore_bytes = 1 << 20,
    .threshold_lower = 10,
    .threshold_upper = 100,
    .effort_min = 1,
    .effort_max = 75,
    .slice_us = 250,
};

static int create(void **state)
{
    struct owner *owner = *state = calloc(1, sizeof *owner);

    owner->heap = heap_create();
    defrag_init(&owner->engine, owner->heap, (struct defrag_walk){owner, rewind_walk, step},
                fake_clock);
    defrag_configure(&owner->engine, &usual);
    return 0;
}

static int destroy(void **state)
{
    struct owner *owner = *state;

    assert_intact(owner);
    for (size_t i = 0; i < OBJECTS; i++)
        drop(owner, i);
    assert_int_equal(heap_used(owner->heap), 0);
    heap_destroy(owner->heap);
    free(owner);
    return 0;
}

/* Sleeps until the engine is due, and runs it. A job of the worker's takes no wall time, and the
 * same CPU time on any machine. */
static void turn(struct owner *owner)
{
    if (owner->heap->tidying) {
        int64_t billed = owner->heap->tidy_cpu_ns;

        heap_await_tidy(owner->heap);
        owner->heap->tidy_cpu_ns = billed + MILLISECOND;
    }
    if (wall_time < owner->engine.due)
        wall_time = owner->engine.due;
    defrag_run(&owner->engine, true);
}

static void run_for(struct owner *owner, int64_t duration)
{
    for (int64_t end = wall_time + duration; wall_time < end;)
        turn(owner);
}

static void run_until(struct owner *owner, enum pass_stage stage)
{
    for (int turns = 0; owner->engine.pass.stage != stage; turns++) {
        assert_in_range(turns, 0, 1000000);
        turn(owner);
    }
}

/* Size 0 means sizes from 16 bytes to 3 KB, mostly small. */
static void fill(struct owner *owner, size_t size)
{
    for (size_t i = 0; i < OBJECTS; i++)
        put(owner, i, size ? size : 16 + below(owner, (size_t)24 << below(owner, 8)));
}

static void thin(struct owner *owner, size_t from, size_t to, size_t percent)
{
    for (size_t i = from; i < to; i++)
        if (below(owner, 100) < percent)
            drop(owner, i);
}

static void assert_packed_in_one_pass(struct owner *owner)
{
    ctl_refresh_stats();

    size_t waste = heap_reclaimable(owner->heap);

    assert_true(waste > heap_used(owner->heap) / 2);
    assert_true(defrag_start(&owner->engine));
    run_until(owner, PASS_IDLE);
    assert_int_equal(owner->engine.stats.last_stop, STOP_FINISHED);
    ctl_refresh_stats();
    assert_int_equal(heap_reclaimable(owner->heap), 0);
    assert_in_range(owner->engine.pass.planned_bytes, waste * 9 / 10, waste);
    assert_int_equal(owner->engine.pass.reclaimed_bytes, owner->engine.pass.planned_bytes);
    assert_int_equal(plan_held_bytes(&owner->heap->plan), 0);
    for (size_t i = 0; i < OBJECTS; i++)
        assert_in_range(owner->moves[i], 0, 1);
    run_for(owner, 5 * SECOND);
    assert_int_equal(owner->engine.stats.passes, 1);
}

static void one_pass_packs_a_class_and_moves_nothing_twice(void **state)
{
    fill(*state, 128);
    thin(*state, 0, OBJECTS, 66);
    assert_packed_in_one_pass(*state);
}

static void one_pass_packs_many_classes(void **state)
{
    fill(*state, 0);
    thin(*state, 0, OBJECTS, 60);
    assert_packed_in_one_pass(*state);
}

static void one_pass_packs_slabs_that_are_equally_full(void **state)
{
    fill(*state, 160);
    for (size_t i = 0; i < OBJECTS; i += 2)
        drop(*state, i);
    assert_packed_in_one_pass(*state);
}

static void a_large_heap_is_taken_in_rounds(void **state)
{
    struct owner *owner = *state;

    fill(owner, 2500);
    thin(owner, 0, OBJECTS, 66);
    assert_packed_in_one_pass(owner);
    assert_true(owner->engine.pass.mover.rounds > 1);
}

static void sparse_old_slabs_are_emptied_and_dense_new_ones_kept(void **state)
{
    struct owner *owner = *state;

    fill(owner, 160);
    thin(owner, 0, OBJECTS / 2, 95);
    thin(owner, OBJECTS / 2, OBJECTS, 5);
    assert_packed_in_one_pass(owner);
    assert_in_range(owner->engine.pass.mover.moves, 1, OBJECTS / 20);
}

static void a_pass_under_writes_returns_what_it_planned(void **state)
{
    struct owner *owner = *state;

    fill(owner, 128);
    thin(owner, 0, OBJECTS, 66);
    defrag_start(&owner->engine);
    while (defrag_effort(&owner->engine)) {
        /* A third are inserts or overwrites, which keeps a third of the objects alive. */
        for (int i = 0; i < 1000; i++) {
            if (below(owner, 3))
                drop(owner, below(owner, OBJECTS));
            else
                put(owner, below(owner, OBJECTS), 128);
        }
        turn(owner);
    }
    assert_true(owner->engine.stats.slices > 30);
    assert_true(owner->engine.pass.reclaimed_bytes >= owner->engine.pass.planned_bytes * 97 / 100);
}

static void other_classes_may_take_the_pages_of_emptied_slabs(void **state)
{
    struct owner *owner = *state;

    fill(owner, 128);
    thin(owner, 0, OBJECTS, 66);
    defrag_start(&owner->engine);
    run_until(owner, PASS_SWEEPING);
    /* These frees mark the newest slabs as victims and empty them. Their pages change hands. */
    thin(owner, OBJECTS / 2, OBJECTS, 100);
    for (size_t i = OBJECTS / 2; i < OBJECTS; i++)
        put(owner, i, i % 500 ? 48 : 20000);
    run_until(owner, PASS_IDLE);
    for (size_t i = OBJECTS / 2; i < OBJECTS; i++)
        assert_int_equal(owner->moves[i], 0);
}

static void switching_off_releases_the_holes(void **state)
{
    struct owner *owner = *state;
    struct defrag_options off = usual;

    off.enabled = false;
    fill(owner, 256); /* slabs so many that choosing takes several slices, with 64 KB pages too */
    thin(owner, 0, OBJECTS, 66);
    for (enum pass_stage stage = PASS_QUEUED; stage <= PASS_SWEEPING; stage++) {
        defrag_configure(&owner->engine, &usual);
        run_until(owner, stage);
        defrag_configure(&owner->engine, &off);
        run_for(owner, SECOND);
        assert_int_equal(owner->engine.stats.last_stop, STOP_DISABLED);
        assert_int_equal(defrag_effort(&owner->engine), 0);
        assert_int_equal(plan_held_bytes(&owner->heap->plan), 0);
    }
    defrag_reset_stats(&owner->engine);
    memset(owner->moves, 0, sizeof owner->moves);
    assert_packed_in_one_pass(owner);
}

static void effort_follows_the_waste_between_the_thresholds(void **state)
{
    struct owner *owner = *state;
    struct defrag_options options = usual;

    fill(owner, 256);           /* in slabs of one page, which blur these percentages least */
    thin(owner, 0, OBJECTS, 8); /* 8.7% of what is left */
    run_for(owner, SECOND);
    assert_int_equal(owner->engine.stats.slices, 0);

    thin(owner, 0, OBJECTS, 30); /* 55% */
    options.ignore_bytes = 100 << 20;
    defrag_configure(&owner->engine, &options);
    run_for(owner, SECOND);
    assert_int_equal(owner->engine.stats.slices, 0);

    defrag_configure(&owner->engine, &usual);
    run_until(owner, PASS_CHOOSING);

    unsigned effort = defrag_effort(&owner->engine);
    assert_in_range(effort, 36, 39);
    for (; owner->engine.pass.stage != PASS_IDLE; turn(owner))
        assert_int_equal(defrag_effort(&owner->engine), effort);
}

static void slices_keep_to_their_limit_and_their_share(void **state)
{
    static const int64_t budgets[][2] = {{1, 1}, {25, 25}, {75, 75}, {99, 75}};
    struct owner *owner = *state;
    struct defrag_options options = usual;

    for (size_t i = 0; i < sizeof budgets / sizeof *budgets; i++) {
        /* Large enough for the pass to span many bursts, since it may end early in one. */
        fill(owner, 1024);
        thin(owner, 0, OBJECTS, 66);
        options.effort_min = options.effort_max = budgets[i][0];
        defrag_configure(&owner->engine, &options);
        defrag_reset_stats(&owner->engine);
        run_until(owner, PASS_CHOOSING);
        run_until(owner, PASS_IDLE);

        const struct defrag_stats *stats = &owner->engine.stats;
        assert_in_range(1000 * stats->cpu_ns / stats->running_ns, 9 * budgets[i][1],
                        11 * budgets[i][1]);
        assert_in_range(stats->longest_slice_ns, 200 * MICROSECOND, 250 * MICROSECOND);
    }
}

static void the_shortest_slices_still_finish_a_pass(void **state)
{
    struct owner *owner = *state;
    struct defrag_options options = usual;

    options.slice_us = 0;
    defrag_configure(&owner->engine, &options);
    fill(owner, 128);
    thin(owner, 0, OBJECTS, 66);
    assert_packed_in_one_pass(owner);
}

static void fruitless_passes_come_ever_more_rarely(void **state)
{
    static void *hidden[OBJECTS];
    struct owner *owner = *state;

    /* The walk does not show these, so they pin their slabs. */
    for (size_t i = 0; i < OBJECTS; i++)
        hidden[i] = heap_alloc(owner->heap, 128);
    for (size_t i = 0; i < OBJECTS; i += 2)
        heap_free(owner->heap, hidden[i], 128);
    run_for(owner, 100 * SECOND);
    assert_in_range(owner->engine.stats.passes, 5, 8);
    for (size_t i = 1; i < OBJECTS; i += 2)
        heap_free(owner->heap, hidden[i], 128);
}

static void free_pages_are_purged_without_a_pass(void **state)
{
    struct owner *owner = *state;

    fill(owner, 128);
    run_for(owner, SECOND);

    size_t resident = heap_usage(owner->heap).resident;
    size_t used = heap_used(owner->heap);
    thin(owner, 0, OBJECTS, 100);
    /* There are always new frees to look at, and that must not crowd out the purge. */
    for (int64_t end = wall_time + 2 * SECOND; wall_time < end; turn(owner))
        put(owner, 0, 128);
    heap_await_tidy(owner->heap);
    assert_true(heap_usage(owner->heap).resident <= resident - used * 9 / 10);
    assert_int_equal(owner->engine.stats.passes, 0);
}

static void the_test_mode_moves_every_object_on_every_pass(void **state)
{
    struct owner *owner = *state;
    struct defrag_options options = usual;

    fill(owner, 0);
    put(owner, 0, 100000);
    options.move_all = true;
    defrag_configure(&owner->engine, &options);
    while (owner->engine.stats.passes < 2)
        turn(owner);
    for (size_t i = 0; i < OBJECTS; i++)
        assert_int_equal(owner->moves[i], 2);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, create, destroy)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(one_pass_packs_a_class_and_moves_nothing_twice),
        TEST(one_pass_packs_many_classes),
        TEST(one_pass_packs_slabs_that_are_equally_full),
        TEST(a_large_heap_is_taken_in_rounds),
        TEST(sparse_old_slabs_are_emptied_and_dense_new_ones_kept),
        TEST(a_pass_under_writes_returns_what_it_planned),
        TEST(other_classes_may_take_the_pages_of_emptied_slabs),
        TEST(switching_off_releases_the_holes),
        TEST(effort_follows_the_waste_between_the_thresholds),
        TEST(slices_keep_to_their_limit_and_their_share),
        TEST(the_shortest_slices_still_finish_a_pass),
        TEST(fruitless_passes_come_ever_more_rarely),
        TEST(free_pages_are_purged_without_a_pass),
        TEST(the_test_mode_moves_every_object_on_every_pass),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
