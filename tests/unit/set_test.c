/* Sets in each of their forms: sampling, algebra, and sorted integers against a model. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "core/store/digest.h"
#include "core/store/sampler.h"
#include "core/store/set.h"
#include "core/store/set_algebra.h"
#include "core/store/set_builder.h"

enum {
    UNIVERSE = 600,
    /* Members below this are integers. */
    FIRST_TEXT = 300,
    MOST_SETS = 24,
};

struct fixture {
    struct store store;
    struct keyspace space;
    struct random random;
    char text[32];
    unsigned met[UNIVERSE];
};

static int set_up(void **state)
{
    struct fixture *f = test_calloc(1, sizeof *f);

    store_init(&f->store, heap_create(), bytes_of("seed"));
    f->store.limits.set_max_intset_entries = 200;
    f->store.limits.set_max_listpack_entries = 128;
    f->store.limits.set_max_listpack_value = 64;
    keyspace_init(&f->space, &f->store);
    *state = f;
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *f = *state;

    keyspace_clear(&f->space, false);

    size_t leaked = heap_used(f->store.heap);
    heap_destroy(f->store.heap);
    test_free(f);
    return leaked ? -1 : 0;
}

static size_t below(struct fixture *f, size_t bound)
{
    return random_below(&f->random, bound);
}

/* Valid until the next call. */
static struct atom member_of(struct fixture *f, size_t number)
{
    if (number < FIRST_TEXT)
        return atom_of_integer((int64_t)number);
    return atom_of((struct bytes){f->text, (size_t)sprintf(f->text, "%zu.", number)});
}

static void meet(void *context, const struct pair *pair)
{
    struct fixture *f = context;

    f->met[pair->name.text ? strtol(pair->name.text, NULL, 10) : pair->name.integer]++;
}

/* Makes the set of the members from `first` to `first + count`. */
static struct key make_range(struct fixture *f, const char *name, size_t first, size_t count)
{
    struct key key = keyspace_find(&f->space, bytes_of(name));

    for (size_t number = first; number < first + count; number++)
        assert_int_equal(set_add(&key, member_of(f, number), 0), PUT_ADDED);
    return key;
}

static void check_fairness(struct fixture *f, const struct entry *set, size_t draws, bool distinct)
{
    size_t size = members_count(set);
    size_t rounds = 200 * size / draws;
    double expected = (double)(rounds * draws) / (double)size;
    double chi_square = 0;
    size_t members = 0;

    memset(f->met, 0, sizeof f->met);
    for (size_t round = 0; round < rounds; round++) {
        struct map seen = {0};
        struct sampler sampler;

        sampler_open(&sampler, &f->store, set, draws, distinct);
        for (size_t i = 0; i < draws; i++) {
            struct pair pair = sampler_draw(&sampler);

            meet(f, &pair);
            assert_true(!distinct || map_put(&seen, &f->store, &pair) == PUT_ADDED);
        }
        sampler_close(&sampler);
        map_clear(&seen, &f->store);
    }
    for (size_t number = 0; number < UNIVERSE; number++) {
        if (f->met[number]) {
            chi_square += (f->met[number] - expected) * (f->met[number] - expected) / expected;
            members++;
        }
    }
    assert_int_equal(members, size);
    /* Its mean is about `size`, and this is over four deviations more. */
    assert_true(chi_square < 1.6 * (double)size);
}

static void samples_are_fair_in_every_form(void **state)
{
    struct fixture *f = *state;
    const struct entry *sets[] = {
        make_range(f, "integers", 0, 150).entry,
        make_range(f, "packed", FIRST_TEXT - 20, 120).entry,
        make_range(f, "large", 0, UNIVERSE).entry,
    };

    for (size_t i = 0; i < LENGTH_OF(sets); i++) {
        assert_int_equal(sets[i]->kind, KIND_SET_INTEGERS + i);
        for (size_t draws = 1; draws <= 100; draws = 3 * draws + 1) {
            check_fairness(f, sets[i], draws, false);
            check_fairness(f, sets[i], draws, true);
        }
    }
}

static void check_operation(struct fixture *f, set_operation *operation, struct operands operands,
                            const bool expected[UNIVERSE])
{
    const struct entry *sets[MOST_SETS];

    operands.sets = memcpy(sets, operands.sets, operands.count * sizeof *sets);
    memset(f->met, 0, sizeof f->met);
    assert_true(operation(operands, meet, f));
    for (size_t number = 0; number < UNIVERSE; number++)
        assert_int_equal(f->met[number], expected[number]);
}

static void check_algebra(struct fixture *f, size_t count)
{
    const struct entry *sets[MOST_SETS];
    struct operands operands = {&f->store, sets, count};
    size_t holders[UNIVERSE] = {0};
    bool in_all[UNIVERSE];
    bool in_any[UNIVERSE];
    bool in_first_only[UNIVERSE];
    size_t shared = 0;

    for (size_t i = 0; i < count; i++) {
        size_t size = below(f, i && below(f, 3) ? 100 : UNIVERSE);
        size_t first = below(f, UNIVERSE - size);

        sets[i] = make_range(f, (char[]){(char)('a' + i), '\0'}, first, size).entry;
        for (size_t number = first; number < first + size; number++)
            holders[number]++;
    }
    for (size_t number = 0; number < UNIVERSE; number++) {
        in_all[number] = holders[number] == count;
        in_any[number] = holders[number] > 0;
        in_first_only[number] =
            holders[number] == 1 && members_get(&f->store, sets[0], member_of(f, number), NULL);
        shared += in_all[number];
    }
    check_operation(f, set_intersection, operands, in_all);
    check_operation(f, set_union, operands, in_any);
    check_operation(f, set_difference, operands, in_first_only);
    assert_int_equal(set_intersection_size(operands, SIZE_MAX), shared);
    assert_int_equal(set_intersection_size(operands, 40), shared < 40 ? shared : 40);
    keyspace_clear(&f->space, false);
}

static void algebra_is_right_for_few_sets_and_for_many(void **state)
{
    struct fixture *f = *state;

    for (size_t round = 0; round < 300; round++)
        check_algebra(f, 1 + below(f, round % 2 ? 3 : MOST_SETS));
}

static void a_digest_does_not_depend_on_the_form(void **state)
{
    struct fixture *f = *state;
    struct digest digests[3] = {0};

    for (size_t form = 0; form < LENGTH_OF(digests); form++) {
        f->store.limits.set_max_intset_entries = form == 0 ? 100 : 0;
        f->store.limits.set_max_listpack_entries = form == 1 ? 100 : 0;

        struct key key = keyspace_find(&f->space, bytes_of("set"));
        for (size_t number = 0; number < 50; number++)
            set_add(&key, member_of(f, number), 1);
        assert_int_equal(key.entry->kind, KIND_SET_INTEGERS + form);
        digest_append_value(&digests[form], key.entry);
        assert_memory_equal(&digests[form], &digests[0], sizeof *digests);
        key_delete(&key, false);
    }
}

static void a_built_set_takes_the_smallest_form(void **state)
{
    static const struct {
        size_t first;
        size_t count;
        enum kind kind;
    } cases[] = {
        {0, 200, KIND_SET_INTEGERS},
        {0, 201, KIND_SET_LARGE},
        {FIRST_TEXT - 127, 128, KIND_SET_PACKED},
        {FIRST_TEXT - 128, 129, KIND_SET_LARGE},
    };
    struct fixture *f = *state;
    struct key key = keyspace_find(&f->space, bytes_of("set"));
    struct set_builder builder;

    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        size_t end = cases[i].first + cases[i].count;

        set_builder_open(&builder, &f->store);
        for (size_t number = end; number-- > cases[i].first;)
            set_builder_add(&builder, &(struct pair){.name = member_of(f, number)});
        assert_true(set_builder_store(&builder, &key, NO_DEADLINE));
        set_builder_close(&builder);
        assert_int_equal(key.entry->kind, cases[i].kind);
        assert_int_equal(members_count(key.entry), cases[i].count);
        for (size_t number = cases[i].first; number < end; number++)
            assert_true(members_get(&f->store, key.entry, member_of(f, number), NULL));
    }
}

static void integers_stay_sorted_as_they_widen(void **state)
{
    struct fixture *f = *state;
    /* The shortest name leaves the fewest bytes before the first integer. */
    struct key key = keyspace_find(&f->space, bytes_of(""));
    struct map model = {0};

    for (size_t i = 0; i < 400; i++) {
        int64_t value = (int64_t)random_next(&f->random) >> (60 - i * 60 / 399);
        struct pair pair = {.name = atom_of_integer(value)};

        if (model.count && !below(f, 3)) {
            pair = map_at(&model, below(f, model.count));
            assert_true(members_remove(&key, pair.name) &&
                        map_remove(&model, &f->store, pair.name));
        } else {
            assert_int_equal(set_add(&key, pair.name, 0), map_put(&model, &f->store, &pair));
        }
        assert_int_equal(key.entry->kind, KIND_SET_INTEGERS);
        assert_int_equal(members_count(key.entry), model.count);
        for (size_t rank = 0; rank < model.count; rank++) {
            struct atom member = members_at(key.entry, rank).name;

            assert_true(map_get(&model, &f->store, member, NULL));
            assert_true(!rank || members_at(key.entry, rank - 1).name.integer < member.integer);
        }
    }
    map_clear(&model, &f->store);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(samples_are_fair_in_every_form),
        TEST(algebra_is_right_for_few_sets_and_for_many),
        TEST(a_digest_does_not_depend_on_the_form),
        TEST(a_built_set_takes_the_smallest_form),
        TEST(integers_stay_sorted_as_they_widen),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
