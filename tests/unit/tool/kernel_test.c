/* The arithmetic on the kernel's figures. */
#include "doctor/diagnosis.h"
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

static void stalls_become_a_finding_and_an_absent_source_stays_unknown(void **state)
{
    static struct kernel_figures figures = {.span_ns = 1000000000};
    static struct snapshot snapshot;
    static struct diagnosis diagnosis;

    (void)state;
    snapshot_init(&snapshot);
    kernel_note(&figures, &snapshot);
    assert_false(known(snapshot.figures[F_TRACED_COW]) ||
                 known(snapshot.figures[F_TRACED_STALLED]));

    figures.present[TRACED_CGROUP_RECLAIM] = true;
    add(&figures.counts.timers[KERNEL_CGROUP_RECLAIM], 30000000, 2);
    kernel_note(&figures, &snapshot);
    diagnose(&diagnosis, &snapshot, NULL);
    assert_int_equal(diagnosis.finding_count, 1);
    assert_string_equal(diagnosis.findings[0].id, "reclaim-stalls");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantiles_are_at_most_a_quarter_high),
        cmocka_unit_test(an_interval_does_not_inherit_an_earlier_maximum),
        cmocka_unit_test(an_interval_lists_only_its_own_forks),
        cmocka_unit_test(stalls_become_a_finding_and_an_absent_source_stays_unknown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
