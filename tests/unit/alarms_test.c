/* The heap of alarms, against a search of all of them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "core/base/alarms.h"
#include "core/base/random.h"

enum {
    ALARMS = 200,
    STEPS = 20000,
};

static int64_t earliest(const int64_t *times)
{
    int64_t due = NEVER;

    for (size_t i = 0; i < ALARMS; i++)
        due = earlier(due, times[i]);
    return due;
}

static void the_earliest_alarm_is_first_whatever_is_set_moved_or_taken_out(void **state)
{
    (void)state;
    struct alarms alarms = {.heap = heap_create()};
    size_t used = heap_used(alarms.heap);
    struct alarm all[ALARMS] = {0};
    int64_t model[ALARMS];
    struct random random = {1};

    for (size_t i = 0; i < ALARMS; i++)
        model[i] = NEVER;
    for (int step = 0; step < STEPS || alarms.count; step++) {
        bool rings = alarms.count && (step >= STEPS || !random_below(&random, 8));
        size_t i = rings ? (size_t)(alarms_first(&alarms) - all) : random_below(&random, ALARMS);

        model[i] = rings || !random_below(&random, 4) ? NEVER : (int64_t)random_below(&random, 500);
        alarms_set(&alarms, &all[i], model[i]);
        assert_int_equal(alarm_due(&all[i]), model[i]);
        assert_int_equal(alarms_next_due(&alarms), earliest(model));
    }
    assert_int_equal(heap_used(alarms.heap), used);
    heap_destroy(alarms.heap);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_earliest_alarm_is_first_whatever_is_set_moved_or_taken_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
