/* The radix sort behind SORT, against the order that it promises. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "core/base/random.h"
#include "core/commands/sort_order.h"

enum {
    MOST_SAMPLES = 3000,
    LONGEST = 100,
};

/* Its bytes are the member. */
struct sample {
    char text[LONGEST];
    size_t length;
    size_t arrival;
    double weight;
};

static struct bytes text_of(const struct sample *sample)
{
    return (struct bytes){sample->text, sample->length};
}

/* Texts of NULs with a short random end, so that many are equal or start one another. */
static struct sample make_sample(struct random *random, size_t arrival, size_t shared,
                                 size_t weights)
{
    struct sample sample = {.length = shared + random_below(random, 10), .arrival = arrival};

    for (size_t i = shared; i < sample.length; i++)
        sample.text[i] = "\0a\xff"[random_below(random, 3)];
    sample.weight = (double)random_below(random, weights) / (random_below(random, 2) ? 3 : -3);
    return sample;
}

static bool precedes(const struct sample *a, const struct sample *b, bool descending)
{
    int order = bytes_compare(text_of(a), text_of(b));

    if (a->weight != b->weight)
        return (a->weight < b->weight) != descending;
    return order ? (order < 0) != descending : a->arrival < b->arrival;
}

static void check_one_sort(struct heap *heap, struct random *random)
{
    struct sorter sorter = sorter_make(heap);
    size_t count = random_below(random, random_below(random, 2) ? 100 : MOST_SAMPLES);
    size_t shared = random_below(random, LONGEST - 10);
    size_t weights = (size_t)1 << (random_below(random, 4) * 4);
    struct sample previous = {0};

    sorter.descending = random_below(random, 2);
    for (size_t i = 0; i < count; i++) {
        struct sample sample = make_sample(random, i, shared, weights);
        struct sample copy = sample;

        sorter_add(&sorter, (struct bytes){(const char *)&sample, sizeof sample},
                   sorter_rank_of(sample.weight), text_of(i % 2 ? &sample : &copy));
    }
    assert_true(sorter_sort(&sorter));
    for (size_t i = 0; i < count; i++) {
        struct sample sample;

        memcpy(&sample, sorter_member(&sorter, i).data, sizeof sample);
        assert_true(i == 0 || precedes(&previous, &sample, sorter.descending));
        previous = sample;
    }
    sorter_free(&sorter);
}

static void members_come_by_weight_then_text_then_arrival(void **state)
{
    struct heap *heap = heap_create();
    struct random random = {1};
    size_t used = heap_used(heap);

    (void)state;
    for (int round = 0; round < 200; round++)
        check_one_sort(heap, &random);
    assert_int_equal(heap_used(heap), used);
    heap_destroy(heap);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(members_come_by_weight_then_text_then_arrival),
    };

    return cmocka_run_group_tests_name("sort order", tests, NULL, NULL);
}
