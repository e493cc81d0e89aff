/* The arithmetic on the kernel's figures. */
#include "doctor/kernel.h"
#include "tests/support/test.h"

static void add(struct kernel_histogram *histogram, uint64_t ns, uint64_t times)
{
    size_t bucket = 0;

    while (kernel_bucket_limit(bucket) < ns)
        bucket++;
    histogram->buckets[bucket] += times;
    histogram->count += times;
    histogram->total_ns += ns * times;
    histogram->max_ns = ns > histogram->max_ns ? ns : histogram->max_ns;
}

static void quantiles_are_at_most_a_quarter_high(void **state)
{
    (void)state;
    for (uint64_t ns = 65; ns < 1000000000; ns += ns / 7) {
        struct kernel_histogram histogram = {0};

        add(&histogram, ns, 90);
        add(&histogram, 10 * ns, 10);
        assert_in_range(kernel_quantile(&histogram, 0.5), ns, ns + ns / 4);
        assert_int_equal(kernel_quantile(&histogram, 0.99), 10 * ns);
    }
    assert_int_equal(kernel_quantile(&(struct kernel_histogram){0}, 0.5), 0);
}

static void an_interval_does_not_inherit_an_earlier_maximum(void **state)
{
    (void)state;
    struct kernel_figures earlier = {.span_ns = 10};
    add(&earlier.counts.timers[KERNEL_EXPIRY], 1000000, 1);
    add(&earlier.counts.timers[KERNEL_DEFRAG], 1000000, 1);

    struct kernel_figures later = earlier;
    later.span_ns = 25;
    add(&later.counts.timers[KERNEL_EXPIRY], 1000, 3);
    kernel_subtract(&later, &earlier);
    assert_int_equal(later.span_ns, 15);
    assert_int_equal(later.counts.timers[KERNEL_EXPIRY].count, 3);
    assert_in_range(later.counts.timers[KERNEL_EXPIRY].max_ns, 1000, 1250);
    assert_int_equal(later.counts.timers[KERNEL_DEFRAG].max_ns, 0);
}

static void an_interval_lists_only_its_own_forks(void **state)
{
    (void)state;
    struct kernel_figures earlier = {.counts.counters[KERNEL_FORKS] = KERNEL_FORKS_KEPT - 1};
    struct kernel_figures later = {.counts.counters[KERNEL_FORKS] = KERNEL_FORKS_KEPT + 1};

    kernel_subtract(&later, &earlier);
    assert_ptr_equal(kernel_fork(&later, 0), &later.counts.forks[0]);
    assert_ptr_equal(kernel_fork(&later, 1), &later.counts.forks[KERNEL_FORKS_KEPT - 1]);
    assert_null(kernel_fork(&later, 2));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantiles_are_at_most_a_quarter_high),
        cmocka_unit_test(an_interval_does_not_inherit_an_earlier_maximum),
        cmocka_unit_test(an_interval_lists_only_its_own_forks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
