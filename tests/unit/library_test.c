/* libsnugdefrag through its public header, with a chained hash table for its owner. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "defrag/library/snugdefrag.h"

#include <cmocka.h>

enum {
    BUCKETS = 50000,
    KEYS = 200000,
    PAYLOAD = 100,
};

struct node {
    struct node *next;
    size_t key;
    unsigned char payload[PAYLOAD];
};

struct table {
    struct snug_heap *heap;
    unsigned short seed[3];
    struct node *buckets[BUCKETS];
    bool present[KEYS];
};

static bool walk(void *owner, struct snug_mover *mover, size_t *cursor)
{
    struct table *table = owner;

    for (struct node **slot = &table->buckets[*cursor]; *slot; slot = &(*slot)->next)
        if (!snug_visit(mover, slot, 1))
            return true;
    return ++*cursor < BUCKETS;
}

static struct node **find(struct table *table, size_t key)
{
    struct node **slot = &table->buckets[key % BUCKETS];

    while (*slot && (*slot)->key != key)
        slot = &(*slot)->next;
    return slot;
}

static void toggle(struct table *table, size_t key)
{
    struct node **slot = find(table, key);
    struct node *node = *slot;

    table->present[key] = !node;
    if (node) {
        *slot = node->next;
        snug_free(table->heap, node);
        return;
    }
    node = *slot = snug_alloc(table->heap, sizeof *node);
    assert_non_null(node);
    *node = (struct node){.key = key};
    memset(node->payload, (unsigned char)key, PAYLOAD);
}

static void assert_intact(struct table *table)
{
    size_t count = 0;

    for (size_t key = 0; key < KEYS; key++) {
        const struct node *node = *find(table, key);

        assert_int_equal(node != NULL, table->present[key]);
        if (node)
            assert_int_equal(node->payload[PAYLOAD - 1], (unsigned char)key);
        count += table->present[key];
    }
    assert_int_equal(snug_get(table->heap, SNUG_OBJECTS), count);
}

static int open_thinned(void **state)
{
    struct table *table = *state = calloc(1, sizeof *table);

    table->heap = snug_heap_create(walk, table);
    assert_non_null(table->heap);
    for (size_t key = 0; key < KEYS; key++)
        toggle(table, key);
    for (size_t key = 0; key < KEYS; key++)
        if (nrand48(table->seed) % 4)
            toggle(table, key);
    assert_true(snug_get(table->heap, SNUG_RECLAIMABLE_BYTES) > 16 << 20);
    return 0;
}

static int close_table(void **state)
{
    struct table *table = *state;

    snug_heap_destroy(table->heap);
    free(table);
    return 0;
}

static void tick_until_a_pass_runs(struct table *table)
{
    while (!snug_get(table->heap, SNUG_CPU_PERCENT))
        usleep((useconds_t)snug_tick(table->heap));
}

static void a_whole_pass_returns_the_waste_of_linked_objects(void **state)
{
    struct table *table = *state;
    uint64_t waste = snug_get(table->heap, SNUG_RECLAIMABLE_BYTES);

    assert_in_range(snug_defrag(table->heap), waste * 99 / 100, waste);
    assert_in_range(snug_get(table->heap, SNUG_RECLAIMABLE_BYTES), 0, waste / 100);
    assert_in_range(snug_get(table->heap, SNUG_MOVES), 1, snug_get(table->heap, SNUG_OBJECTS));
    assert_intact(table);
}

static void ticks_defragment_between_writes(void **state)
{
    struct table *table = *state;
    uint64_t waste = snug_get(table->heap, SNUG_RECLAIMABLE_BYTES);

    while (!snug_get(table->heap, SNUG_PASSES)) {
        int64_t pause = snug_tick(table->heap);

        assert_in_range(pause, 0, 100000);
        for (int i = 0; i < 10; i++)
            toggle(table, (size_t)nrand48(table->seed) % (KEYS / 20));
        usleep((useconds_t)pause);
    }
    assert_true(snug_get(table->heap, SNUG_RECLAIMED_BYTES) > waste * 8 / 10);
    assert_intact(table);
}

static void a_whole_pass_may_follow_one_under_way(void **state)
{
    struct table *table = *state;

    tick_until_a_pass_runs(table);
    snug_defrag(table->heap);
    assert_int_equal(snug_get(table->heap, SNUG_PASSES), 2);
    assert_int_equal(snug_get(table->heap, SNUG_CPU_PERCENT), 0);
    assert_intact(table);
}

static void options_hold_and_bad_values_are_refused(void **state)
{
    struct table *table = *state;

    assert_true(snug_set(table->heap, SNUG_CPU_MAX_PERCENT, 7));
    assert_false(snug_set(table->heap, SNUG_CPU_MAX_PERCENT, 76));
    assert_false(snug_set(table->heap, SNUG_CPU_MIN_PERCENT, 0));
    assert_false(snug_set(table->heap, (enum snug_option)99, 1));
    tick_until_a_pass_runs(table);
    assert_int_equal(snug_get(table->heap, SNUG_CPU_PERCENT), 7);
}

static void resizing_keeps_the_contents_and_the_count(void **state)
{
    struct snug_heap *heap = ((struct table *)*state)->heap;
    uint64_t used = snug_get(heap, SNUG_USED_BYTES);
    char *text = snug_realloc(heap, NULL, 0);

    text = memcpy(snug_realloc(heap, text, 5), "kept", 5);
    for (size_t size = 5; size < 4 << 20; size *= 3)
        text = snug_realloc(heap, text, size);
    assert_null(snug_realloc(heap, text, SIZE_MAX));
    assert_null(snug_alloc(heap, SIZE_MAX));
    text = snug_realloc(heap, text, 5);
    assert_string_equal(text, "kept");
    snug_free(heap, text);
    snug_free(heap, NULL);
    assert_int_equal(snug_get(heap, SNUG_USED_BYTES), used);
}

#define TABLE_TEST(name) cmocka_unit_test_setup_teardown(name, open_thinned, close_table)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TABLE_TEST(a_whole_pass_returns_the_waste_of_linked_objects),
        TABLE_TEST(ticks_defragment_between_writes),
        TABLE_TEST(a_whole_pass_may_follow_one_under_way),
        TABLE_TEST(options_hold_and_bad_values_are_refused),
        TABLE_TEST(resizing_keeps_the_contents_and_the_count),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
