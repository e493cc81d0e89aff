/* The map against a plain array, with its structure checked and its parts moved on the way. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "core/store/map_tree.h"

enum {
    MOST_NAMES = 60000,
    LONGEST = 20000,
};

/* The model knows names by number, and values by their length. */
struct fixture {
    struct store store;
    struct random random;
    struct mover mover;
    uint64_t cursor;
    struct map map;
    size_t count;
    bool present[MOST_NAMES];
    size_t lengths[MOST_NAMES];
    int64_t deadlines[MOST_NAMES];
    unsigned met[MOST_NAMES];
    char name[400];
    char value[LONGEST];
};

static size_t below(struct fixture *f, size_t bound)
{
    return random_below(&f->random, bound);
}

/* Integers, short texts and a few outsiders. It is valid until the next call. */
static struct atom name_of(struct fixture *f, size_t number)
{
    int width = number % 61 == 1 ? 250 + (int)(number % 13) : (int)(number % 14);

    if (number % 3 == 0)
        return atom_of_integer((int64_t)number);
    return atom_of((struct bytes){f->name, (size_t)sprintf(f->name, "%-*zu.", width, number)});
}

static size_t number_of(struct atom name)
{
    return name.text ? strtoul(name.text, NULL, 10) : (size_t)name.integer;
}

static struct atom value_of(struct fixture *f, size_t number, size_t length)
{
    if (!f->map.has_values)
        return atom_of_integer(0);
    if (length % 5 == 1)
        return atom_of_integer(-(int64_t)(number << length % 40));
    return (struct atom){.text = memset(f->value, 'a' + (int)(number % 26), length), .len = length};
}

static void put_until(struct fixture *f, size_t number, size_t length, int64_t deadline)
{
    struct pair pair = {name_of(f, number), value_of(f, number, length), deadline};

    assert_int_equal(map_put(&f->map, &f->store, &pair),
                     f->present[number] ? PUT_PRESENT : PUT_ADDED);
    f->count += !f->present[number];
    f->present[number] = true;
    f->lengths[number] = length;
    if (deadline != SAME_FIELD_DEADLINE)
        f->deadlines[number] = deadline;
}

static void put(struct fixture *f, size_t number, size_t length)
{
    put_until(f, number, length, NO_FIELD_DEADLINE);
}

static void drop(struct fixture *f, size_t number)
{
    assert_int_equal(map_remove(&f->map, &f->store, name_of(f, number)), f->present[number]);
    f->count -= f->present[number];
    f->present[number] = false;
    f->deadlines[number] = NO_FIELD_DEADLINE;
}

static void meet(void *context, const struct pair *pair)
{
    struct fixture *f = context;
    size_t number = number_of(pair->name);

    assert_true(f->present[number] && atom_equal(pair->name, name_of(f, number)));
    assert_true(atom_equal(pair->value, value_of(f, number, f->lengths[number])));
    assert_int_equal(pair->deadline, f->deadlines[number]);
    f->met[number]++;
}

/* Returns the first deadline in or below the part. */
// NOLINTNEXTLINE(misc-no-recursion)
static int64_t check_deadlines(struct part part, size_t level)
{
    struct node node = node_of(part.slot);
    int64_t first = level ? NO_FIELD_DEADLINE : bucket_first_deadline(part);

    assert_true(level || !first == !(part.slot & PART_IS_TIMED));
    for (size_t i = 0; level && i < node.children; i++) {
        assert_int_equal(node_deadline(node, i), check_deadlines(node_child(node, i), level - 1));
        first = field_deadline_first(first, node_deadline(node, i));
    }
    return first;
}

/* Returns how many buckets there are. */
// NOLINTNEXTLINE(misc-no-recursion)
static size_t check_part(struct fixture *f, const struct place *place, size_t level)
{
    struct part part = place_part(place);
    struct node node = node_of(part.slot);
    size_t buckets = 0;
    size_t members = 0;

    assert_true(part.count > 0 && place->low < place->end);
    if (!level) {
        assert_true(part.count <= BUCKET_COUNT_LIMIT);
        assert_true(part_size(part.slot) <= 3 * (size_t)BUCKET_SIZE_LIMIT);
        for (size_t i = 0; i < part.count; i++)
            assert_in_range(bucket_hash(&f->store, bucket_at(&f->map, part, i).name).position,
                            place->low, place->end - 1);
        return 1;
    }
    assert_in_range(node.children, level == f->map.height ? 2 : 1, NODE_CHILDREN_LIMIT);
    for (size_t i = 0; i < node.children; i++) {
        struct place child = tree_child(place, i);

        buckets += check_part(f, &child, level - 1);
        members += *child.count;
    }
    assert_int_equal(members, part.count);
    return buckets;
}

/* Returns how many buckets there are. */
static size_t check(struct fixture *f)
{
    struct place root = tree_root(&f->map);

    assert_int_equal(f->map.count, f->count);
    assert_int_equal(f->map.bytes, f->store.heap->movable_bytes);
    memset(f->met, 0, sizeof f->met);
    assert_int_equal(map_scan(&f->map, 0, SIZE_MAX, meet, f), 0);
    for (size_t rank = 0; rank < f->count; rank++) {
        struct pair pair = map_at(&f->map, rank);

        meet(f, &pair);
    }
    for (size_t number = 0; number < MOST_NAMES; number++)
        if (f->met[number] != (f->present[number] ? 2 : 0))
            fail_msg("name %zu was met %u times", number, f->met[number]);
    assert_int_equal(f->map.first_deadline, check_deadlines(place_part(&root), f->map.height));
    return f->count ? check_part(f, &root, f->map.height) : 0;
}

static bool defrag_step(struct fixture *f)
{
    bool more = map_defrag(&f->map, &f->cursor, &f->mover);

    if (!more)
        f->cursor = 0;
    return more;
}

static int set_up(void **state)
{
    struct fixture *f = test_calloc(1, sizeof *f);

    store_init(&f->store, heap_create(), bytes_of("seed"));
    /* Its slice has always run out, so that each step is as short as can be. */
    f->mover = (struct mover){.heap = f->store.heap, .move_all = true, .stopped = true};
    f->mover.clock = clock_ns;
    f->map.has_values = true;
    *state = f;
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *f = *state;

    map_clear(&f->map, &f->store);

    size_t leaked = f->store.heap->movable_bytes;
    heap_destroy(f->store.heap);
    test_free(f);
    return leaked ? -1 : 0;
}

static void change_at_random(struct fixture *f, size_t names, size_t percent_puts)
{
    size_t number = below(f, names);
    struct atom value;

    if (below(f, 100) < percent_puts)
        put(f, number, below(f, below(f, 500) ? below(f, 4) ? 20 : 300 : LONGEST));
    else
        drop(f, number);
    number = below(f, names);
    assert_int_equal(map_get(&f->map, &f->store, name_of(f, number), &value), f->present[number]);
    assert_true(!f->present[number] || atom_equal(value, value_of(f, number, f->lengths[number])));
}

static void a_map_with_values_follows_the_model(void **state)
{
    static const size_t sizes[] = {3, 60, 9000};
    static const size_t percent_puts[] = {90, 50, 5, 70, 0};
    struct fixture *f = *state;

    for (size_t size = 0; size < LENGTH_OF(sizes); size++) {
        for (size_t phase = 0; phase < LENGTH_OF(percent_puts); phase++) {
            for (size_t i = 0; i < 3 * sizes[size] + 200; i++) {
                change_at_random(f, sizes[size], percent_puts[phase]);
                if (!below(f, 50))
                    defrag_step(f);
            }
            check(f);
        }
    }
}

static void a_map_of_names_follows_the_model(void **state)
{
    struct fixture *f = *state;

    f->map.has_values = false;
    a_map_with_values_follows_the_model(state);
}

static void change_a_deadline(struct fixture *f, size_t names, int64_t deadline)
{
    size_t number = below(f, names);
    int64_t found;

    assert_int_equal(map_get_deadline(&f->map, &f->store, name_of(f, number), &found),
                     f->present[number]);
    assert_true(!f->present[number] || found == f->deadlines[number]);
    if (f->present[number] && below(f, 2)) {
        f->deadlines[number] = below(f, 4) ? deadline : NO_FIELD_DEADLINE;
        map_set_deadline(&f->map, &f->store, name_of(f, number), f->deadlines[number]);
    } else {
        put_until(f, number, below(f, 300), below(f, 4) ? deadline : SAME_FIELD_DEADLINE);
    }
}

static void expire(struct fixture *f, int64_t now)
{
    size_t limit = 1 + below(f, 200);

    for (size_t number = 0; number < MOST_NAMES; number++) {
        if (f->deadlines[number] && f->deadlines[number] < now) {
            f->present[number] = false;
            f->deadlines[number] = NO_FIELD_DEADLINE;
            f->count--;
        }
    }
    for (size_t removed = limit; removed >= limit; defrag_step(f)) {
        removed =
            map_expire(&f->map, &f->store, &(struct field_expiry){.now = now, .limit = limit});
        assert_true(removed < limit + BUCKET_COUNT_LIMIT);
    }
}

static void members_leave_when_their_deadlines_pass(void **state)
{
    static const size_t sizes[] = {3, 60, 9000};
    struct fixture *f = *state;
    int64_t now = FIELD_DEADLINE_MAX - 100000;

    for (size_t size = 0; size < LENGTH_OF(sizes); size++) {
        size_t names = sizes[size];

        for (size_t number = 0; number < names; number++)
            put(f, number, 100);
        for (size_t round = 0; round < 16; round++) {
            for (size_t i = 0; i <= names >> (7 - round % 8); i++) {
                change_a_deadline(f, names, now + (int64_t)below(f, 100));
                if (!below(f, 4))
                    change_at_random(f, names, 50);
            }
            check(f);
            now += (int64_t)below(f, 60);
            expire(f, now);
            check(f);
        }
        for (size_t number = 0; number < names; number++)
            put_until(f, number, 100, now);
        expire(f, ++now);
        assert_int_equal(f->map.bytes, 0);
    }
}

static void a_loaded_map_is_like_any_other(void **state)
{
    static const size_t counts[] = {1, 2, 30, 700, 3000, MOST_NAMES - 1};
    struct fixture *f = *state;
    char *run = test_malloc(MOST_NAMES * (size_t)32);

    f->map.has_values = false;
    for (size_t i = 0; i < LENGTH_OF(counts); i++) {
        size_t first = counts[i] == 1 ? 62 : 1; /* a lone outsider leaves every bin empty */
        char *end = run;

        map_clear(&f->map, &f->store);
        memset(f->present, 0, sizeof f->present);
        for (f->count = 0; f->count < counts[i]; f->count++) {
            struct element element = atom_element(name_of(f, first + f->count));

            end = element_write(end, &element);
            f->present[first + f->count] = true;
        }
        assert_int_equal(
            map_load(&f->map, &f->store, (struct bytes){run, (size_t)(end - run)}, f->count),
            PUT_ADDED);
        check(f);
        for (size_t j = 0; j < counts[i] / 2; j++)
            change_at_random(f, counts[i], 30);
        check(f);
    }
    test_free(run);
}

static void a_copy_owns_its_members(void **state)
{
    struct fixture *f = *state;
    struct map copy;

    for (size_t i = 0; i < 3000; i++)
        change_at_random(f, 2000, 90);
    for (int64_t deadline = 1; deadline < 50; deadline++)
        change_a_deadline(f, 2000, deadline);
    assert_true(map_copy(&copy, &f->store, &f->map));
    map_clear(&f->map, &f->store);
    f->map = copy;
    check(f);
}

static void a_text_too_long_for_memory_changes_nothing(void **state)
{
    struct fixture *f = *state;
    struct atom endless = {.text = "", .len = SIZE_MAX / 2};

    put(f, 2, 300);
    assert_int_equal(map_put(&f->map, &f->store, &(struct pair){name_of(f, 2), endless, 1}),
                     PUT_FAILED);
    /* This name is an outsider, which has been copied by the time that the value fails. */
    assert_true(name_of(f, 62).len > 255);
    assert_int_equal(map_put(&f->map, &f->store, &(struct pair){name_of(f, 62), endless, 1}),
                     PUT_FAILED);
    check(f);
}

static void a_map_shrinks_in_step_when_emptied_in_scan_order(void **state)
{
    struct fixture *f = *state;

    for (size_t number = 0; number < MOST_NAMES; number++)
        put(f, number, 250);
    assert_int_equal(f->map.height, 3);
    for (size_t next_check = f->count; f->count;) {
        if (f->count == next_check) {
            check(f);
            assert_true(f->map.bytes < 400 * f->count + 400);
            next_check /= 5;
        }
        drop(f, number_of(map_at(&f->map, 0).name));
    }
    assert_int_equal(f->map.bytes, 0);
}

static void thinned_buckets_join(void **state)
{
    struct fixture *f = *state;

    for (size_t number = 0; number < 20000; number++)
        put(f, number, 4);
    for (size_t number = 0; number < 20000; number++)
        if (below(f, 20))
            drop(f, number);
    assert_true(check(f) < f->count / 10);
    assert_int_equal(f->map.height, 1);
}

enum {
    STAYING = 500,
    COMING_AND_GOING = 8000,
};

/* Leaves the first names alone, and makes the map grow and shrink around them. */
static void churn(struct fixture *f, size_t step)
{
    for (size_t i = 0; i < 1000; i++) {
        size_t number = STAYING + below(f, COMING_AND_GOING);

        if (step / 16 % 2)
            drop(f, number);
        else
            put(f, number, 40);
    }
}

static void a_scan_meets_all_that_stay(void **state)
{
    struct fixture *f = *state;
    uint64_t cursor = 0;
    size_t step = 0;

    for (size_t number = 0; number < STAYING; number++)
        put(f, number, 10);
    do {
        churn(f, step++);
        cursor = map_scan(&f->map, cursor, 30, meet, f);
    } while (cursor);
    assert_true(step > 32);
    for (size_t number = 0; number < STAYING; number++)
        assert_true(f->met[number] > 0);
}

static const char *address_of_value(struct fixture *f, size_t number)
{
    struct atom value = {0};

    assert_true(map_get(&f->map, &f->store, name_of(f, number), &value));
    return value.text;
}

static void a_walk_moves_all_that_stay(void **state)
{
    struct fixture *f = *state;
    const char *before[STAYING];
    size_t step = 0;

    for (size_t number = 0; number < STAYING; number++)
        put(f, number, number % 8 ? 100 : 1000);
    for (bool more = true; more;) {
        churn(f, step++);
        for (size_t number = 0; number < STAYING; number++)
            before[number] = address_of_value(f, number);
        more = defrag_step(f);
        for (size_t number = 0; number < STAYING; number++)
            f->met[number] += before[number] != address_of_value(f, number);
    }
    assert_true(step > 32);
    for (size_t number = 0; number < STAYING; number++)
        assert_true(f->met[number] > 0);
}

static void any_cursor_comes_to_an_end(void **state)
{
    struct fixture *f = *state;

    for (size_t round = 0; round < 40; round++) {
        uint64_t cursor = f->cursor = random_next(&f->random) >> below(f, 64);

        while (defrag_step(f))
            continue;
        while ((cursor = map_scan(&f->map, cursor, 1, meet, f)))
            assert_true(cursor < POSITION_END);
        for (size_t i = 0; i < 4 * round; i++)
            change_at_random(f, 5000, 100);
    }
    check(f);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_map_with_values_follows_the_model),
        TEST(a_map_of_names_follows_the_model),
        TEST(members_leave_when_their_deadlines_pass),
        TEST(a_loaded_map_is_like_any_other),
        TEST(a_copy_owns_its_members),
        TEST(a_text_too_long_for_memory_changes_nothing),
        TEST(a_map_shrinks_in_step_when_emptied_in_scan_order),
        TEST(thinned_buckets_join),
        TEST(a_scan_meets_all_that_stay),
        TEST(a_walk_moves_all_that_stay),
        TEST(any_cursor_comes_to_an_end),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
