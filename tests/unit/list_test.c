/* Lists against a plain array, with their structure checked and their parts moved on the way. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "core/store/list.h"
#include "core/store/list_chunk.h"

enum {
    MOST_ELEMENTS = 20000,
    LONGEST = 40000,
};

/* The model holds numbers, from which value_of() makes elements. */
struct fixture {
    struct store store;
    struct keyspace space;
    struct key key;
    struct random random;
    struct mover mover;
    uint64_t cursor;
    size_t longest; /* of most texts */
    size_t count;
    uint32_t model[MOST_ELEMENTS];
    char text[LONGEST];
};

/* Distinct numbers give distinct elements. It is valid until the next call. */
static struct bytes value_of(struct fixture *f, uint32_t number)
{
    uint64_t bits = random_next(&(struct random){number});
    size_t length = (bits >> 8) % (number % 97 == 5 ? LONGEST : f->longest);

    if (number == 0)
        return bytes_of("");
    if (number % 4 == 1)
        return number_format(number, f->text);
    if (number % 8 == 2)
        return number_format(-(int64_t)((uint64_t)number << (bits % 4 * 12)), f->text);

    size_t used = (size_t)sprintf(f->text, "v%u", number);
    length = length > used ? length : used;
    memset(f->text + used, (int)(bits | 0x80), length - used);
    return (struct bytes){f->text, length};
}

static int set_up(void **state)
{
    struct fixture *f = test_calloc(1, sizeof *f);

    store_init(&f->store, heap_create(), bytes_of("seed"));
    f->store.limits.list_max_listpack_size = -2;
    keyspace_init(&f->space, &f->store);
    f->key = keyspace_find(&f->space, bytes_of("list"));
    f->mover = (struct mover){.heap = f->store.heap, .move_all = true};
    *state = f;
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *f = *state;

    keyspace_clear(&f->space, false);

    size_t leaked = f->store.heap->movable_bytes;
    heap_destroy(f->store.heap);
    test_free(f);
    return leaked ? -1 : 0;
}

static size_t below(struct fixture *f, size_t bound)
{
    return random_below(&f->random, bound);
}

static struct rope *rope_of(const struct fixture *f)
{
    return f->key.entry && value_has_root(f->key.entry) ? value_root(f->key.entry) : NULL;
}

static void insert(struct fixture *f, size_t index, uint32_t number)
{
    assert_true(list_insert(&f->key, index, value_of(f, number)));
    memmove(f->model + index + 1, f->model + index, (f->count++ - index) * sizeof *f->model);
    f->model[index] = number;
}

static void forget(struct fixture *f, size_t index, size_t count)
{
    f->count -= count;
    memmove(f->model + index, f->model + index + count, (f->count - index) * sizeof *f->model);
}

static void erase(struct fixture *f, size_t index, size_t count)
{
    list_erase(&f->key, index, count);
    forget(f, index, count);
}

static void purge(struct fixture *f, uint32_t number, size_t limit, enum list_way way)
{
    size_t removed = 0;

    for (size_t passed = 0; passed < f->count && removed < limit;) {
        size_t index = way == LIST_FORWARD ? passed : f->count - 1 - passed;

        if (f->model[index] == number) {
            forget(f, index, 1);
            removed++;
        } else {
            passed++;
        }
    }
    assert_int_equal(list_purge(&f->key, value_of(f, number), limit, way), removed);
}

static void check_reading(struct fixture *f, size_t index, size_t count, enum list_way way)
{
    struct list_reader reader = list_read_from(f->key.entry, index, way);
    char room[INTEGER_TEXT_SIZE];

    for (size_t i = 0; i < count; i++) {
        uint32_t number = f->model[way == LIST_FORWARD ? index + i : index - i];

        assert_true(bytes_equal(list_next(&reader, room), value_of(f, number)));
    }
}

static size_t row_bytes(const struct spine_row *row)
{
    assert_in_range(row->count, 1, row->capacity);
    return sallocx(row, 0);
}

static void check_rope(const struct rope *rope)
{
    const struct spine *spine = &rope->spine;
    size_t bytes = sallocx(rope, 0) + row_bytes(spine->top);
    size_t previous = ROPE_MERGE_LIMIT;
    size_t elements = 0;

    for (struct spine_place place = {0}; place.page < spine->top->count; place.page++) {
        size_t weight = 0;

        bytes += row_bytes(spine_page(spine, place.page));
        for (place.slot = 0; place.slot < spine_page(spine, place.page)->count; place.slot++) {
            struct run run = rope_run(rope, place);
            size_t size = sallocx(*spine_slot(spine, place), 0);

            assert_true(run.count == 1 || (run.count && chunk_has_room(run, 0)));
            assert_true(previous + run.length > ROPE_MERGE_LIMIT);
            assert_in_range(size, run.length, run.length + run.length / 3 + 48);
            previous = run.length;
            weight += run.count;
            bytes += size;
        }
        assert_int_equal(weight, spine_weights(spine->top)[place.page]);
        elements += weight;
    }
    assert_int_equal(elements, spine->elements);
    assert_int_equal(bytes, rope->bytes);
}

static void check(struct fixture *f)
{
    assert_int_equal(list_length(f->key.entry), f->count);
    if (rope_of(f))
        check_rope(rope_of(f));
    if (f->count) {
        size_t index = below(f, f->count);

        check_reading(f, index, f->count - index, LIST_FORWARD);
        check_reading(f, index, index + 1, LIST_BACKWARD);
    }
}

/* False when the walk ends. */
static bool step_defrag(struct fixture *f)
{
    bool more = rope_of(f) && list_large_ops.defrag(rope_of(f), &f->cursor, &f->mover);

    if (!more)
        f->cursor = 0;
    return more;
}

static void change_at_random(struct fixture *f, bool growing)
{
    uint32_t number = (uint32_t)below(f, below(f, 2) ? 12 : 4000);
    size_t end = below(f, 2) ? 0 : f->count;
    size_t index = below(f, f->count);
    size_t choice = below(f, 100);

    if (!f->count || below(f, 100) < (growing ? 75U : 25U)) {
        insert(f, choice < 60 ? end : index, number);
    } else if (choice < 25) {
        assert_true(list_replace(&f->key, index, value_of(f, number)));
        f->model[index] = number;
    } else if (choice < 45) {
        purge(f, number, choice == 25 && !growing ? SIZE_MAX : 1 + below(f, 3),
              end ? LIST_BACKWARD : LIST_FORWARD);
    } else if (choice < 47) {
        erase(f, index, 1 + below(f, f->count - index) % 40);
    } else {
        erase(f, choice < 75 ? index : end - (end != 0), 1);
    }
}

static void grow_and_empty(struct fixture *f, size_t longest, size_t peak)
{
    f->longest = longest;
    for (bool growing = true; growing || f->count; growing &= f->count < peak) {
        change_at_random(f, growing);
        if (below(f, 1 + peak / 50) == 0) {
            step_defrag(f);
            check(f);
        }
    }
    assert_null(rope_of(f));
}

static void short_elements_follow_the_model(void **state)
{
    grow_and_empty(*state, 20, 8000);
}

static void long_elements_follow_the_model_over_many_pages(void **state)
{
    grow_and_empty(*state, 6000, 2500);
}

static void every_packing_limit_follows_the_model(void **state)
{
    static const int64_t limits[] = {INT32_MIN, -5, -3, -1, 0, 1, 5, 128, INT32_MAX};
    struct fixture *f = *state;

    for (size_t i = 0; i < LENGTH_OF(limits); i++) {
        f->store.limits.list_max_listpack_size = limits[i];
        for (size_t peak = 4; peak < 1000; peak *= 3)
            grow_and_empty(f, 400, peak);
    }
}

static void a_copy_has_the_same_elements(void **state)
{
    struct fixture *f = *state;

    f->longest = 3000;
    for (uint32_t i = 0; i < 3000; i++)
        insert(f, 0, i);

    void *copy = list_large_ops.copy(&f->store, f->key.entry);
    value_release(&f->store, f->key.entry);
    value_set_root(f->key.entry, copy);
    check(f);
}

static void a_huge_element_stays_put_while_its_neighbours_change(void **state)
{
    struct fixture *f = *state;
    struct bytes huge = {f->text, LONGEST};
    char room[INTEGER_TEXT_SIZE];

    assert_true(list_insert(&f->key, 0, huge));

    struct list_reader reader = list_read_from(f->key.entry, 0, LIST_FORWARD);
    const char *address = list_next(&reader, room).data;
    for (size_t i = 0; i < 100; i++) {
        assert_true(list_insert(&f->key, i + 1, bytes_of("after")));
        assert_true(list_insert(&f->key, i, bytes_of("before")));
    }
    list_erase(&f->key, 101, 99);
    list_erase(&f->key, 1, 99);
    reader = list_read_from(f->key.entry, 1, LIST_FORWARD);
    assert_ptr_equal(list_next(&reader, room).data, address);
}

/* A chunk with one long element has slack behind it, where a mark survives a move. */
static void mark_with_own_address(struct chunk *chunk)
{
    assert_true(chunk->back >= sizeof chunk);
    memcpy(chunk->room + chunk->length, &chunk, sizeof chunk);
}

static void the_walk_misses_no_chunk_while_pages_come_and_go(void **state)
{
    struct fixture *f = *state;
    struct bytes lone = {f->text, 7500}; /* two do not fit a chunk */

    for (int round = 0; round < 20; round++) {
        while (list_length(f->key.entry) < 1200)
            assert_true(list_insert(&f->key, 0, lone));

        const struct spine *spine = &rope_of(f)->spine;
        struct spine_place place = {0};
        do
            mark_with_own_address(*spine_slot(spine, place));
        while (spine_step(spine, &place, LIST_FORWARD));

        /* Text that starts otherwise tells the newcomers apart. */
        f->text[0]++;
        while (step_defrag(f)) {
            size_t index = below(f, spine->elements / 2);

            if (below(f, 3))
                list_erase(&f->key, index, below(f, spine->elements / 6));
            else
                for (int i = 0; i < 70; i++)
                    assert_true(list_insert(&f->key, index, lone));
        }
        place = (struct spine_place){0};
        do {
            const struct chunk *chunk = *spine_slot(spine, place);

            if (run_slice(rope_run(rope_of(f), place), 0, 1).inner.data[0] != f->text[0])
                assert_memory_not_equal(chunk->room + chunk->length, &chunk, sizeof chunk);
        } while (spine_step(spine, &place, LIST_FORWARD));
    }
}

int main(void)
{
#define LIST_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        LIST_TEST(short_elements_follow_the_model),
        LIST_TEST(long_elements_follow_the_model_over_many_pages),
        LIST_TEST(every_packing_limit_follows_the_model),
        LIST_TEST(a_copy_has_the_same_elements),
        LIST_TEST(a_huge_element_stays_put_while_its_neighbours_change),
        LIST_TEST(the_walk_misses_no_chunk_while_pages_come_and_go),
    };

    return cmocka_run_group_tests_name("list", tests, NULL, NULL);
}
