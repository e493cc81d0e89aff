/* The rules on recorded figures: states that need a host-wide setting, or more memory than a test
 * may take. Each is tried at several sizes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "doctor/replies.h"
#include "doctor/report.h"
#include "doctor/rules/rules.h"

static struct snapshot now, before;
static struct diagnosis diagnosis;
static double *const f = now.figures;

static const double sizes[] = {64 * MB, 800 * MB, 9 * GB, 0};

/* A Redis that has been up for a month, with 3% of holes. */
static void healthy(double used)
{
    snapshot_init(&now);
    replies_read_info(&now,
                      "redis_version:7.2.4\nrun_id:a\nuptime_in_seconds:2600000\n"
                      "mem_allocator:jemalloc-5.3.0\nmaxmemory:0\nmaxmemory_policy:noeviction\n"
                      "connected_clients:20\nmem_clients_normal:400000\nrole:master\n"
                      "used_memory_startup:900000\nused_memory_scripts:200\ntaken_at:1000\n");
    f[F_USED] = f[F_PEAK] = used;
    f[F_ALLOCATED] = used + MB;
    f[F_ACTIVE] = 1.03 * f[F_ALLOCATED];
    f[F_RESIDENT] = f[F_ACTIVE] + 3 * MB + 0.01 * used;
    f[F_RSS] = f[F_RESIDENT] + 5 * MB;
    f[F_KEYS] = round(used / 200);
    f[F_EXPIRES] = 0;
}

static const struct finding *find(const char *id)
{
    for (size_t i = 0; i < diagnosis.finding_count; i++)
        if (strcmp(diagnosis.findings[i].id, id) == 0)
            return &diagnosis.findings[i];
    return NULL;
}

static const struct finding *finding(const char *id)
{
    const struct finding *it = find(id);

    assert_non_null(it);
    return it ? it : diagnosis.findings; /* the analyzer takes assertions to return */
}

static void assert_adds_up(const struct ledger *ledger)
{
    double sum = 0;

    for (size_t i = 0; i < ACCOUNTS; i++)
        sum += known_or(ledger->bytes[i], 0);
    assert_true(sum == known_or(ledger->total, 0));
}

/* `ids` are the warnings and worse, in the report's order. */
static void expect_after(const struct snapshot *earlier, const char *ids)
{
    char list[512] = "";

    diagnose(&diagnosis, &now, earlier);
    for (size_t i = 0; i < diagnosis.finding_count; i++)
        if (diagnosis.findings[i].severity > SEVERITY_INFO)
            sprintf(strchr(list, '\0'), "%s%s", *list ? " " : "", diagnosis.findings[i].id);
    assert_string_equal(list, ids);
    assert_adds_up(&diagnosis.process);
    assert_adds_up(&diagnosis.cgroup);
}

static void expect(const char *ids)
{
    expect_after(NULL, ids);
}

static void grow_active(double bytes)
{
    f[F_ACTIVE] += bytes;
    f[F_RESIDENT] += bytes;
    f[F_RSS] += bytes;
}

static void a_healthy_server_of_any_size_gets_no_warning(void **state)
{
    (void)state;
    for (int megabytes = 1; megabytes < 10000; megabytes *= 3) {
        healthy(megabytes * MB);
        expect("");
    }
    healthy(300 * GB);
    expect("oversized-instance");
}

static void holes_are_fragmentation_at_any_size(void **state)
{
    (void)state;
    for (const double *size = sizes; *size > 0; size++) {
        healthy(*size);
        grow_active(*size / 2);
        expect("fragmentation");
        assert_in_range(finding("fragmentation")->gain, 0.5 * *size, 0.55 * *size);
    }
    healthy(39 * GB);
    grow_active(40 * GB);
    expect("fragmentation oversized-instance");
    assert_int_equal(diagnosis.worst, SEVERITY_CRITICAL);
}

static void a_build_that_cannot_defragment_is_not_told_to(void **state)
{
    (void)state;
    static const char *const builds[] = {"redis_version:7.0.15\nmem_allocator:jemalloc-5.3.0",
                                         "mem_allocator:libc"};

    for (size_t i = 0; i < 2; i++) {
        healthy(GB);
        grow_active(GB);
        replies_read_info(&now, builds[i]);
        expect("fragmentation");
        assert_null(strstr(finding("fragmentation")->remedy.text, "activedefrag"));
        assert_non_null(strstr(finding("fragmentation")->remedy.text, "restart"));
    }
}

static void where_config_is_blocked_the_parameter_is_named(void **state)
{
    (void)state;
    healthy(GB);
    grow_active(GB);
    snapshot_forget(&now, SOURCE_CONFIG, GAP_REFUSED "ERR unknown command");
    expect("fragmentation");
    assert_null(strstr(finding("fragmentation")->remedy.text, "CONFIG SET"));
    assert_non_null(strstr(finding("fragmentation")->remedy.text, "activedefrag yes"));
}

static void metadata_is_not_taken_for_dirty_pages(void **state)
{
    (void)state;
    healthy(100 * MB);
    f[F_PEAK] = 5 * GB;
    f[F_RESIDENT] += 120 * MB;
    f[F_RSS] += 120 * MB;
    expect("");
    f[F_RESIDENT] += 4 * GB;
    f[F_RSS] += 4 * GB;
    expect("dirty-pages");
}

static void dirty_pages_that_a_purge_thread_leaves_are_a_warning(void **state)
{
    (void)state;
    healthy(GB);
    f[F_RESIDENT] += GB;
    f[F_RSS] += GB;
    f[F_PURGE_THREAD] = 1;
    expect("");
    before = now;
    f[F_TAKEN] += 60;
    expect_after(&before, "dirty-pages");
}

static void one_megabyte_in_five_gigabytes_is_sick_with_two_figures(void **state)
{
    (void)state;
    snapshot_init(&now);
    replies_read_info(&now, "used_memory:1000000\nused_memory_rss:5000000000\n");
    expect("fragmentation");
    f[F_RSS] = 12000000;
    expect("");
    assert_in_range(diagnosis.unchecked_count, 10, MAX_RULES);
}

static void tls_buffers_are_outside_the_allocator(void **state)
{
    (void)state;
    healthy(660 * MB);
    f[F_CLIENTS] = 18000;
    f[F_CLIENT_BYTES] = 18000 * 20 * KB;
    f[F_RSS] = 2 * GB;
    expect("outside-allocator");
    assert_non_null(strstr(finding("outside-allocator")->evidence.text, "18,000 clients"));
}

static void swap_is_told_by_vmswap_and_forbids_defrag(void **state)
{
    (void)state;
    for (const double *size = sizes; *size > 0; size++) {
        healthy(*size);
        f[F_RSS] -= *size / 2;
        expect("");
        assert_non_null(find("not-resident"));
        f[F_SWAPPED] = *size / 2;
        expect("swap");
        assert_null(find("not-resident"));

        grow_active(*size);
        expect("fragmentation swap");
        assert_null(strstr(finding("fragmentation")->remedy.text, "activedefrag"));
    }
}

static void huge_pages_are_not_a_leak(void **state)
{
    (void)state;
    for (const double *size = sizes; *size > 0; size++) {
        healthy(*size);
        f[F_HUGE_PAGES] = 0;
        expect("");
        f[F_RSS] += *size;
        f[F_HUGE_PAGES] = 1.8 * *size;
        expect("huge-pages");
    }
}

static void an_oom_kill_before_a_short_uptime_is_critical(void **state)
{
    (void)state;
    healthy(GB);
    snapshot_set_limit(&now, 8 * GB, LIMIT_CGROUP);
    f[F_OOM_KILLS] = 2;
    expect("");
    f[F_UPTIME] = 300;
    expect("recent-restart");
    assert_int_equal(diagnosis.worst, SEVERITY_CRITICAL);
    f[F_OOM_KILLS] = 0;
    expect("");
    assert_non_null(find("recent-restart"));
}

static void the_cgroup_has_its_own_ledger_in_which_page_cache_is_no_threat(void **state)
{
    (void)state;
    healthy(GB);
    snapshot_set_limit(&now, 4 * GB, LIMIT_CGROUP);
    f[F_GROUP_USAGE] = 3.99 * GB;
    f[F_GROUP_CACHE] = 2.5 * GB;
    expect("");
    assert_in_range(diagnosis.cgroup.bytes[ACCOUNT_NEIGHBOURS], 0.4 * GB, 0.5 * GB);
    f[F_GROUP_CACHE] = 0.1 * GB;
    expect("no-headroom");
}

static void without_a_limit_no_maxmemory_is_computed(void **state)
{
    (void)state;
    healthy(7 * GB);
    f[F_MAXMEMORY] = 7 * GB;
    snapshot_set_word(&now, W_POLICY, "allkeys-lru");
    expect("");
    assert_false(known(diagnosis.maxmemory));
    assert_non_null(strstr(diagnosis.sizing.text, "--memory-limit"));

    snapshot_set_limit(&now, 8 * GB, LIMIT_GIVEN);
    expect("no-headroom");
    assert_in_range(diagnosis.maxmemory, 0.6 * 8 * GB, 0.7 * 8 * GB);
    f[F_SAVE_COW] = 7 * GB;
    expect("no-headroom fork-cow");
    assert_in_range(diagnosis.maxmemory, 0.4 * 8 * GB, 0.5 * 8 * GB);
}

static void a_peak_near_the_limit_is_a_warning(void **state)
{
    (void)state;
    healthy(GB);
    f[F_PEAK] = 3.8 * GB;
    expect("");
    snapshot_set_limit(&now, 4 * GB, LIMIT_GIVEN);
    expect("past-peak");
}

static void keys_that_come_and_go_are_not_growth(void **state)
{
    (void)state;
    healthy(GB);
    f[F_COMMANDS] = 0;
    before = now;
    f[F_TAKEN] += 1;
    f[F_COMMANDS] = 100000;
    f[F_KEYS] += 400;
    f[F_USED] += 80 * KB;
    expect_after(&before, "");
    f[F_KEYS] += 40000;
    f[F_USED] += 8 * MB;
    expect_after(&before, "growth");
    f[F_EXPIRES] += 40000;
    expect_after(&before, "");
    f[F_EXPIRES] = 0;
    snapshot_set_word(&now, W_RUN_ID, "b");
    expect_after(&before, "");
}

static void defrag_that_misses_is_stalled_and_one_that_hits_is_not(void **state)
{
    (void)state;
    healthy(4 * GB);
    grow_active(2 * GB);
    f[F_DEFRAG_EFFORT] = 75;
    f[F_DEFRAG_HITS] = 9.5e6;
    f[F_DEFRAG_MISSES] = 2477e6;
    expect("defrag-stalled");
    f[F_DEFRAG_HITS] = 900e6;
    expect("fragmentation");
}

static void a_tenth_of_a_large_server_is_worth_a_warning(void **state)
{
    (void)state;
    healthy(5 * GB);
    f[F_RESIDENT] += GB;
    f[F_RSS] += GB;
    expect("dirty-pages");
    healthy(8 * GB);
    grow_active(GB);
    expect("fragmentation");
    healthy(80 * MB);
    grow_active(10 * MB);
    expect("");
}

static void the_hosts_memory_is_a_ceiling_but_no_basis_for_advice(void **state)
{
    (void)state;
    healthy(7 * GB);
    f[F_HOST_MEMORY] = 64 * GB;
    expect("");
    f[F_HOST_MEMORY] = 8 * GB;
    expect("no-headroom");
    assert_false(known(diagnosis.maxmemory));
    assert_non_null(strstr(finding("no-headroom")->remedy.text, "--memory-limit"));
}

static void a_bloated_full_cache_is_warned_of_before_it_is_close(void **state)
{
    (void)state;
    healthy(4 * GB);
    grow_active(3 * GB);
    f[F_MAXMEMORY] = 4 * GB;
    snapshot_set_word(&now, W_POLICY, "allkeys-lru");
    snapshot_set_limit(&now, f[F_RSS] / 0.75, LIMIT_GIVEN);
    expect("no-headroom fragmentation");
    snapshot_set_limit(&now, 32 * GB, LIMIT_GIVEN);
    expect("fragmentation");
}

static void scripts_in_snugs_heap_are_not_data_that_grows(void **state)
{
    (void)state;
    healthy(64 * MB);
    replies_read_info(&now, "snug_version:1\nused_memory_lua:0\n");
    before = now;
    f[F_TAKEN] += 10;
    f[F_LUA] += 4 * MB;
    f[F_USED] += 4 * MB;
    expect_after(&before, "");
    f[F_LUA] = 0;
    expect_after(&before, "growth");
}

static void churn_is_judged_by_the_clients_reads_alone(void **state)
{
    (void)state;
    healthy(GB);
    f[F_MAXMEMORY] = GB;
    replies_read_info(&now, "maxmemory_policy:allkeys-lru\nevicted_keys:900000000\n"
                            "keyspace_hits:200000000\nkeyspace_misses:600000000\n");
    expect("eviction-churn");
    replies_read_info(&now, "keyspace_hits:9000\nkeyspace_misses:1000\ncmdstat_type:calls=10000");
    expect("");
}

static void full_syncs_are_trouble_when_they_repeat(void **state)
{
    (void)state;
    healthy(GB);
    replies_read_info(&now, "connected_slaves:2\nslave0:state=online\nslave1:state=wait_bgsave\n"
                            "sync_full:4\nsync_partial_err:2\nsync_partial_ok:30\n"
                            "repl_backlog_size:1048576\nmaster_repl_offset:100000000000\n");
    expect("");
    f[F_FULL_SYNCS] = 40;
    expect("replica-buffers");

    /* Between two tries; and long after a replica that was dropped has gone. */
    f[F_REPLICAS] = f[F_REPLICAS_ONLINE] = 0;
    f[F_UPTIME] = HOUR;
    expect("replica-buffers");
    f[F_UPTIME] = 30 * DAY;
    f[F_OUTPUT_DROPS] = 1;
    expect("");
}

static void sampled(double bytes)
{
    snapshot_mark_read(&now, SOURCE_KEYS);
    now.survey.sampled = 1e5;
    now.survey.bytes = bytes;
}

static void a_load_with_one_ttl_is_a_spike_only_when_it_is_near(void **state)
{
    (void)state;
    healthy(GB);
    sampled(GB);
    f[F_EXPIRES] = f[F_KEYS];
    now.survey.spike_keys = 500000;
    now.survey.spike_sampled = 10000;
    now.survey.spike_in_seconds = HOUR;
    now.survey.spike_sharpness = 0.95;
    expect("expiry-spike");
    now.survey.spike_sharpness = 0.12;
    expect("");
    now.survey.spike_in_seconds = 5 * MINUTE;
    expect("expiry-spike");
}

static void bytes_that_expire_or_drain_are_not_big_keys(void **state)
{
    (void)state;
    healthy(GB);
    sampled(GB / 2);
    now.survey.unseen_bytes = GB / 2;
    expect("big-keys");
    before = now;
    before.figures[F_USED] += GB / 4;
    f[F_TAKEN] += 1;
    expect_after(&before, "");
    f[F_EXPIRES] = f[F_KEYS];
    f[F_EXPIRED] = 10000;
    expect("");
}

static void replies_that_refer_to_values_do_not_take_their_place(void **state)
{
    (void)state;
    /* Valkey counts them in a client's total, and Redis does not. */
    static const char *const totals[] = {"900020000", "20000"};

    for (size_t i = 0; i < 2; i++) {
        char line[128];

        healthy(100 * MB);
        sampled(95 * MB);
        sprintf(line, "id=7 addr=a:1 name=slow flags=N omem=900000000 tot-mem=%s", totals[i]);
        replies_read_client_list(&now, line);
        expect("client-buffers");
        assert_true(diagnosis.process.bytes[ACCOUNT_DATA] > 90 * MB);
        assert_false(known(finding("client-buffers")->gain));
        assert_non_null(strstr(finding("client-buffers")->evidence.text, "slow"));
        assert_non_null(strstr(finding("client-buffers")->remedy.text,
                               i ? "client-output-buffer-limit" : "maxmemory-clients"));
    }
    healthy(100 * MB);
    replies_read_info(&now, "mem_clients_normal_shared:900000000\n");
    expect("client-buffers");
}

static void a_wrapped_figure_is_unknown(void **state)
{
    (void)state;
    healthy(GB);
    replies_read_info(&now, "used_memory_overhead:18446744073709551000\nmem_clients_normal:nan\n");
    assert_false(known(f[F_OVERHEAD]) || known(f[F_CLIENT_BYTES]));
    expect("");
}

static void bins_are_read_once_in_each_layout(void **state)
{
    (void)state;
    static const char *const tables[] = {
        ("  48 5 4800 900 1 800 1 950 1 1 100 3 2 256 3 0.130 4 0\n"
         "  48 5 48 1 1 0 0 1 1 1 1 1 1 256 3 1 0"),
        "  48 5 4800 900 800 950 100 3 256 3 0.130 4 0",
        ("  48 5 4800 900 800 950 100 3 256 3 0.130 4 0\n"
         "large: size ind allocated nmalloc (#/sec) ndalloc (#/sec) nrequests (#/sec) curlextents\n"
         "  20480 40 61440 6 6 3 3 160 160 3"),
        "  48 5 4800 900 100000000000000800 1 950 1 1 100 3 2 256 3 0.130 4 0",
    };

    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) {
        snapshot_init(&now);
        assert_true(replies_read_malloc_stats(&now, tables[i]));
        assert_int_equal(now.bin_count, 1);
        assert_int_equal(bin_waste(now.bins), (3 * 256 - 100) * 48);
        assert_int_equal(bin_reclaimable(now.bins), 2 * 256 * 48);
    }
}

static double any_figure(unsigned *seed)
{
    int choice = rand_r(seed) % 8;

    return choice < 2 ? NAN : choice == 2 ? 0 : floor(exp2(rand_r(seed) % 4000 / 100.0));
}

static void any_figures_give_a_ledger_that_adds_up_and_a_clean_report(void **state)
{
    (void)state;
    static const char *const policies[] = {"", "noeviction", "volatile-lru", "allkeys-lfu"};
    static char text[1 << 17];
    unsigned seed = 1;

    for (int round = 0; round < 3000; round++) {
        healthy(MB);
        before = now;
        snapshot_set_word(&now, W_POLICY, policies[round % 4]);
        for (size_t i = 0; i < FIGURES; i++) {
            f[i] = any_figure(&seed);
            before.figures[i] = any_figure(&seed);
        }
        f[F_RATIO] = fmod(f[F_RATIO], 100);
        diagnose(&diagnosis, &now, &before);
        assert_adds_up(&diagnosis.process);
        assert_adds_up(&diagnosis.cgroup);

        FILE *out = fmemopen(text, sizeof text, "w");
        report_print(out, &diagnosis, &now, &before, (struct report_style){.width = 80});
        fclose(out);
        for (const char *const *flaw =
                 (const char *const[]){"nan", " inf ", "infmb", "inf%", " -0 ", NULL};
             *flaw; flaw++)
            if (strstr(text, *flaw))
                fail_msg("round %d: %.200s", round, strstr(text, *flaw) - 100);
    }
}

static void every_rule_has_room(void **state)
{
    (void)state;
    size_t count = 0;

    for (const struct rule *const *family = rule_families; *family; family++)
        for (const struct rule *rule = *family; rule->id; rule++)
            count++;
    assert_in_range(count, 1, MAX_RULES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_healthy_server_of_any_size_gets_no_warning),
        cmocka_unit_test(holes_are_fragmentation_at_any_size),
        cmocka_unit_test(a_build_that_cannot_defragment_is_not_told_to),
        cmocka_unit_test(where_config_is_blocked_the_parameter_is_named),
        cmocka_unit_test(metadata_is_not_taken_for_dirty_pages),
        cmocka_unit_test(dirty_pages_that_a_purge_thread_leaves_are_a_warning),
        cmocka_unit_test(one_megabyte_in_five_gigabytes_is_sick_with_two_figures),
        cmocka_unit_test(tls_buffers_are_outside_the_allocator),
        cmocka_unit_test(swap_is_told_by_vmswap_and_forbids_defrag),
        cmocka_unit_test(huge_pages_are_not_a_leak),
        cmocka_unit_test(an_oom_kill_before_a_short_uptime_is_critical),
        cmocka_unit_test(the_cgroup_has_its_own_ledger_in_which_page_cache_is_no_threat),
        cmocka_unit_test(without_a_limit_no_maxmemory_is_computed),
        cmocka_unit_test(a_peak_near_the_limit_is_a_warning),
        cmocka_unit_test(keys_that_come_and_go_are_not_growth),
        cmocka_unit_test(defrag_that_misses_is_stalled_and_one_that_hits_is_not),
        cmocka_unit_test(a_tenth_of_a_large_server_is_worth_a_warning),
        cmocka_unit_test(the_hosts_memory_is_a_ceiling_but_no_basis_for_advice),
        cmocka_unit_test(a_bloated_full_cache_is_warned_of_before_it_is_close),
        cmocka_unit_test(scripts_in_snugs_heap_are_not_data_that_grows),
        cmocka_unit_test(churn_is_judged_by_the_clients_reads_alone),
        cmocka_unit_test(full_syncs_are_trouble_when_they_repeat),
        cmocka_unit_test(a_load_with_one_ttl_is_a_spike_only_when_it_is_near),
        cmocka_unit_test(bytes_that_expire_or_drain_are_not_big_keys),
        cmocka_unit_test(replies_that_refer_to_values_do_not_take_their_place),
        cmocka_unit_test(a_wrapped_figure_is_unknown),
        cmocka_unit_test(bins_are_read_once_in_each_layout),
        cmocka_unit_test(any_figures_give_a_ledger_that_adds_up_and_a_clean_report),
        cmocka_unit_test(every_rule_has_room),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
