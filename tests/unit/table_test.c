#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "core/store/table_scan.h"

enum {
    NUMBERS = 100000
};

/* An item is a number, and its name is that number's bytes. */
struct fixture {
    struct store store;
    struct table table;
    size_t found_count;
    uint32_t found[NUMBERS];
    uint32_t seen[NUMBERS];
    bool present[NUMBERS];
};

static struct bytes name_of(const void *item)
{
    return (struct bytes){item, sizeof(uint32_t)};
}

static const struct table_type numbers = {.name_of = name_of};

static void free_item(struct store *store, void *item)
{
    heap_free(store->heap, item, sizeof(uint32_t));
}

static int create(void **state)
{
    struct fixture *fixture = *state = calloc(1, sizeof *fixture);

    store_init(&fixture->store, heap_create(), bytes_of("seed"));
    fixture->table.type = &numbers;
    return 0;
}

static int destroy(void **state)
{
    struct fixture *fixture = *state;

    table_clear(&fixture->table, &fixture->store, free_item);
    assert_int_equal(heap_used(fixture->store.heap), 0);
    heap_destroy(fixture->store.heap);
    free(fixture);
    return 0;
}

static void set_present(struct fixture *fixture, uint32_t number, bool present)
{
    struct store *store = &fixture->store;
    uint64_t hash = store_hash(store, name_of(&number));
    slot_t *slot = table_find(&fixture->table, hash, name_of(&number));

    assert_int_equal(slot != NULL, fixture->present[number]);
    fixture->present[number] = present;
    if (present && !slot) {
        table_insert(&fixture->table, store, hash,
                     memcpy(heap_alloc(store->heap, sizeof number), &number, sizeof number));
    } else if (slot && !present) {
        void *item = slot_item(*slot);

        table_remove(&fixture->table, store, hash, slot);
        free_item(store, item);
    }
    assert_int_equal(heap_used(store->heap), fixture->table.bytes + 16 * fixture->table.count);
}

static void set_range(struct fixture *fixture, uint32_t from, uint32_t to, bool present)
{
    for (uint32_t number = from; number < to; number++)
        set_present(fixture, number, present);
}

static void note(void *context, void *item)
{
    struct fixture *fixture = context;
    uint32_t number = *(uint32_t *)item;

    fixture->seen[number]++;
    fixture->found[fixture->found_count++] = number;
}

static uint64_t scan(struct fixture *fixture, uint64_t cursor, size_t wanted)
{
    fixture->found_count = 0;
    return table_scan(&fixture->table, cursor, wanted, note, fixture);
}

static void it_agrees_with_a_model_as_it_grows_and_shrinks(void **state)
{
    static const unsigned percent_present[] = {90, 2, 50, 0};
    struct fixture *fixture = *state;
    struct random *random = &fixture->store.random;

    for (size_t phase = 0; phase < LENGTH_OF(percent_present); phase++)
        for (int i = 0; i < 4 * NUMBERS; i++)
            set_present(fixture, (uint32_t)random_below(random, NUMBERS),
                        random_below(random, 100) < percent_present[phase]);
    set_range(fixture, 0, NUMBERS, false);
    assert_int_equal(fixture->table.bytes, 0);
}

static void its_memory_follows_the_count_both_ways_in_small_steps(void **state)
{
    struct fixture *fixture = *state;
    const struct table *table = &fixture->table;

    for (uint32_t i = 0; i < 2 * NUMBERS; i++) {
        size_t before = table->bytes;

        set_present(fixture, i % NUMBERS, i < NUMBERS);
        assert_in_range(table->bytes, 0, (i < NUMBERS ? 12 : 17) * table->count + 256);
        assert_in_range(table->bytes + 16384, before, before + 2 * (size_t)16384);
    }
}

static void a_scan_of_a_quiet_table_meets_each_item_once(void **state)
{
    struct fixture *fixture = *state;
    uint64_t cursor = 0;

    set_range(fixture, 0, NUMBERS, true);
    do {
        cursor = scan(fixture, cursor, 10);
        assert_in_range(fixture->found_count, 0, 50);
        assert_true(cursor < UINT64_C(1) << 53);
    } while (cursor);
    for (size_t i = 0; i < NUMBERS; i++)
        assert_int_equal(fixture->seen[i], 1);
}

static void a_scan_misses_nothing_while_segments_split_and_merge(void **state)
{
    enum {
        LASTING = 3000
    };
    struct fixture *fixture = *state;
    uint64_t cursor = 0;
    uint32_t count = LASTING;
    unsigned calls = 0;

    set_range(fixture, 0, LASTING, true);
    do {
        uint32_t next = LASTING + (uint32_t)random_below(&fixture->store.random, 20000);

        cursor = scan(fixture, cursor, 200);
        set_range(fixture, count, next, true);
        set_range(fixture, next, count, false);
        count = next;
        assert_in_range(++calls, 1, 5000);
    } while (cursor);
    for (size_t i = 0; i < LASTING; i++)
        assert_true(fixture->seen[i]);
}

/* The items that are left, or have come so far, share the top of their hashes. */
static void deleting_and_inserting_in_scan_order_keeps_it_small(void **state)
{
    static uint32_t order[NUMBERS];
    struct fixture *fixture = *state;
    size_t count = 0;
    uint64_t cursor = 0;

    set_range(fixture, 0, NUMBERS, true);
    do {
        cursor = scan(fixture, cursor, 100);
        for (size_t i = 0; i < fixture->found_count; i++)
            set_present(fixture, order[count++] = fixture->found[i], false);
        assert_in_range(fixture->table.bytes, 0, 20 * fixture->table.count + 4096);
    } while (cursor);
    assert_int_equal(count, NUMBERS);
    while (count) {
        set_present(fixture, order[--count], true);
        assert_in_range(fixture->table.bytes, 0, 13 * fixture->table.count + 8192);
    }
}

static void any_cursor_is_safe_and_leads_to_the_end(void **state)
{
    struct fixture *fixture = *state;

    for (uint32_t count = 0; count < 10000; count = 3 * count + 1) {
        set_range(fixture, 0, count, true);
        for (int i = 0; i < 50; i++)
            assert_int_equal(scan(fixture, random_next(&fixture->store.random), SIZE_MAX), 0);
    }
}

static void samples_are_fair_while_only_some_segments_have_split(void **state)
{
    enum {
        DRAWS = 100
    };
    struct fixture *fixture = *state;
    uint32_t count = 0;
    double chi_square = 0;

    while (fixture->table.depth < 4 || fixture->table.deepest < 6)
        set_present(fixture, count++, true);
    for (size_t i = 0; i < (size_t)DRAWS * count; i++)
        fixture->seen[*(uint32_t *)table_sample(&fixture->table, &fixture->store.random)]++;
    for (size_t i = 0; i < count; i++) {
        double off = (double)fixture->seen[i] - DRAWS;

        chi_square += off * off / DRAWS;
    }
    assert_in_range((uint64_t)chi_square, count * 95 / 100, count * 105 / 100);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, create, destroy)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(it_agrees_with_a_model_as_it_grows_and_shrinks),
        TEST(its_memory_follows_the_count_both_ways_in_small_steps),
        TEST(a_scan_of_a_quiet_table_meets_each_item_once),
        TEST(a_scan_misses_nothing_while_segments_split_and_merge),
        TEST(deleting_and_inserting_in_scan_order_keeps_it_small),
        TEST(any_cursor_is_safe_and_leads_to_the_end),
        TEST(samples_are_fair_while_only_some_segments_have_split),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
