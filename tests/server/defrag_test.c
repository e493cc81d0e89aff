/* Defragmentation as an operator controls and reads it. What it achieves is in workload_test.c. */
#include <string.h>

#include "tests/support/client.h"

enum {
    KEYS = 60000
};

/* Has 6 MB to give back, too little for the default thresholds. */
static struct client *fragmented(const char *const options[])
{
    struct client *client = client_connect(server_start(SNUG, options));

    client_for_keys(client, KEYS, 1, "SET", "\"v\"*200");
    client_for_keys(client, KEYS, 2, "DEL", "");
    assert_in_range(info_integer(client, "defrag_reclaimable_bytes"), 6 << 20, 7 << 20);
    assert_int_equal(info_integer(client, "defrag_slices"), 0);
    return client;
}

/* Slices so short and rare that the pass outlasts any test. */
static struct client *in_a_slow_pass(void)
{
    struct client *client =
        fragmented(ARGV("--active-defrag-cycle-max", "1", "--active-defrag-cycle-us", "1"));

    assert_reply(client, "MEMORY DEFRAG", "+OK");
    assert_int_equal(info_integer(client, "active_defrag_running"), 1);
    wait_until(info_integer(client, "defrag_planned_bytes") > 0);
    return client;
}

static void memory_defrag_runs_a_pass_whatever_the_settings(void **state)
{
    struct client *client =
        fragmented(ARGV("--activedefrag", "no", "--enable-debug-command", "yes"));
    long long used = info_integer(client, "used_memory");
    const char *digest = test_adopt(reply_render(client_call(client, "DEBUG DIGEST")));

    (void)state;
    assert_reply(client, "MEMORY DEFRAG", "+OK");
    wait_until(strcmp(info_text(client, "defrag_phase"), "idle") == 0);
    assert_string_equal(info_text(client, "defrag_last_stop"), "finished");
    assert_int_equal(info_integer(client, "defrag_progress_perc"), 100);
    assert_int_equal(info_integer(client, "defrag_reclaimable_bytes"), 0);
    assert_in_range(info_integer(client, "defrag_reclaimed_bytes"), 6 << 20, 7 << 20);
    assert_in_range(info_integer(client, "active_defrag_hits"), KEYS / 5, KEYS / 3);
    assert_int_equal(info_integer(client, "used_memory"), used);
    assert_reply(client, "DEBUG DIGEST", digest);
    assert_reply(client, "SETRANGE key:1 0 w", "200");
    assert_string_not_equal(test_adopt(reply_render(client_call(client, "DEBUG DIGEST"))), digest);
}

static void lowering_the_threshold_starts_a_pass(void **state)
{
    struct client *client = fragmented(NULL);

    (void)state;
    assert_reply(client, "CONFIG SET active-defrag-ignore-bytes 1mb", "+OK");
    wait_until(info_integer(client, "defrag_passes") == 1);
    assert_int_equal(info_integer(client, "defrag_reclaimable_bytes"), 0);
}

static void switching_off_stops_a_pass_and_says_so(void **state)
{
    struct client *client = in_a_slow_pass();

    (void)state;
    assert_reply(client, "CONFIG SET activedefrag no", "+OK");
    wait_until(info_integer(client, "active_defrag_running") == 0);
    assert_string_equal(info_text(client, "defrag_last_stop"), "disabled");
}

static void a_flush_stops_a_pass_and_says_so(void **state)
{
    struct client *client = in_a_slow_pass();

    (void)state;
    assert_reply(client, "FLUSHALL", "+OK");
    wait_until(info_integer(client, "active_defrag_running") == 0);
    assert_string_equal(info_text(client, "defrag_last_stop"), "flushed");
}

static void memory_purge_returns_pages_before_it_replies(void **state)
{
    struct client *client = fragmented(NULL);
    long long resident = info_integer(client, "allocator_resident");

    (void)state;
    assert_reply(client, "FLUSHALL", "+OK");
    assert_reply(client, "MEMORY PURGE", "+OK");
    assert_true(info_integer(client, "allocator_resident") < resident - (12 << 20));
    assert_reply(client, "MEMORY MALLOC-STATS", "like \"*Merged arenas stats*curslabs*\"");
}

static void rss_above_maxmemory_starts_a_pass_whatever_the_thresholds(void **state)
{
    struct client *client = fragmented(ARGV("--active-defrag-rss-slack", "0"));

    (void)state;
    assert_reply(client, "CONFIG SET maxmemory 9mb", "+OK");
    assert_int_equal(info_integer(client, "defrag_slices"), 0);
    assert_reply(client, "CONFIG SET active-defrag-rss-slack 5", "+OK");
    wait_until(info_integer(client, "defrag_total_reclaimed_bytes") > 6 << 20);
    assert_int_equal(info_integer(client, "evicted_keys"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(memory_defrag_runs_a_pass_whatever_the_settings),
        TEST(lowering_the_threshold_starts_a_pass),
        TEST(switching_off_stops_a_pass_and_says_so),
        TEST(a_flush_stops_a_pass_and_says_so),
        TEST(rss_above_maxmemory_starts_a_pass_whatever_the_thresholds),
        TEST(memory_purge_returns_pages_before_it_replies),
    };

    return RUN_TESTS(tests);
}
