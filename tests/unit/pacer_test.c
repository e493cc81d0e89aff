#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "defrag/clock.h"
#include "defrag/pacer.h"

#define SLICE (250 * MICROSECOND)

/* Runs slices for a second, each starting `lateness` after it may, and returns their CPU time. */
static int64_t cpu_in_a_second(unsigned percent, int64_t lateness)
{
    struct pacer pacer;
    int64_t cpu = 0;

    pacer_start(&pacer, 0, percent);
    for (int64_t now = 0; now < SECOND; cpu += SLICE) {
        pacer_charge(&pacer, now, SLICE, 4 * SLICE);
        now += SLICE;
        if (now < pacer.due)
            now = pacer.due + lateness;
    }
    return cpu;
}

static void work_gets_its_share(void **state)
{
    (void)state;
    for (unsigned percent = 1; percent <= 75; percent++)
        assert_in_range(cpu_in_a_second(percent, 0), percent * SECOND / 100 - SLICE,
                        percent * SECOND / 100 + SLICE);
}

static void late_wake_ups_are_made_up_for(void **state)
{
    (void)state;
    assert_in_range(cpu_in_a_second(75, 400 * MICROSECOND), 745 * MILLISECOND, 755 * MILLISECOND);
}

static void a_long_absence_earns_only_a_short_burst(void **state)
{
    struct pacer pacer;
    int slices = 0;

    (void)state;
    pacer_start(&pacer, 0, 25);
    for (; pacer.due <= 60 * SECOND; slices++)
        pacer_charge(&pacer, 60 * SECOND, SLICE, 4 * SLICE);
    assert_int_equal(slices, 5);
}

static void a_larger_share_shortens_the_pause_under_way(void **state)
{
    struct pacer pacer;

    (void)state;
    pacer_start(&pacer, 0, 1);
    pacer_charge(&pacer, 0, 10 * MILLISECOND, 0);
    assert_int_equal(pacer.due, SECOND);
    pacer_set_percent(&pacer, 500 * MILLISECOND, 50);
    assert_int_equal(pacer.due, 510 * MILLISECOND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_gets_its_share),
        cmocka_unit_test(late_wake_ups_are_made_up_for),
        cmocka_unit_test(a_long_absence_earns_only_a_short_burst),
        cmocka_unit_test(a_larger_share_shortens_the_pause_under_way),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
