/* Real servers, made sick or made to look it. Each must get its finding and no other, and must
 * accept the remedy. */
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tests/support/doctor.h"

#define MB (1024.0 * 1024)

struct ward {
    enum server_kind kind;
    struct server *server;
    struct client *client;
};

static struct ward admit(void **state, const char *const options[])
{
    enum server_kind kind = *(const enum server_kind *)*state;
#ifdef __SANITIZE_ADDRESS__
    if (kind == SNUG)
        test_skip("the sanitizer's shadow memory is resident too, and looks like an ailment");
#endif
    struct server *server = server_start(kind, options);

    return (struct ward){kind, server, client_connect(server)};
}

static json_t *expect_with(struct ward ward, const char *id, const char *const options[])
{
    json_t *report = doctor_visit(ward.server, options);

    assert_troubles(report, id);
    assert_true(fabs(ledger_bytes(report, "unexplained")) <
                fmax(2 * MB, 0.02 * number_in(report, "rss")));
    if (*id)
        apply_remedy(ward.client, finding(report, id));
    return report;
}

static json_t *expect(struct ward ward, const char *id)
{
    return expect_with(ward, id, NULL);
}

static void assert_says(const json_t *report, const char *id, const char *part, const char *text)
{
    assert_contains(text_in(finding(report, id), part), text);
}

static double rss(struct ward ward)
{
    return (double)info_integer(ward.client, "used_memory_rss");
}

/* Writes until the server is full, in plain commands, since a script may go on past maxmemory. */
static void flood(struct ward ward, int count, const char *format)
{
    for (int i = 0; i < count; i += 100) {
        for (int j = i; j < i + 100; j++)
            client_send(ward.client, format, j);
        for (int j = 0; j < 100; j++)
            client_read(ward.client);
    }
}

/* ---- The allocator ---- */

static void thin_out(struct ward ward)
{
    for_each(ward.client, 40000, "call('set', 'user:' .. i .. ':name', pad(20))");
    for_each(ward.client, 120000, "call('set', 'session:' .. i, pad(400))");
    for_each(ward.client, 120000, "if math.random() < 0.7 then call('del', 'session:' .. i) end");
    assert_reply(ward.client, "MEMORY PURGE", "+OK");
}

static void random_deletes_are_fragmentation_and_the_gain_comes_true(void **state)
{
    struct ward ward = admit(state, NULL);

    thin_out(ward);

    json_t *report = expect(ward, "fragmentation");
    double gain = number_in(finding(report, "fragmentation"), "gain");
    assert_string_equal(text_in(json_array_get(json_object_get(report, "patterns"), 0), "pattern"),
                        "session:*");
    assert_says(report, "fragmentation", "evidence", "session:*");
    if (ward.kind == REDIS_7) {
        assert_says(report, "fragmentation", "remedy", "Nothing is persisted");
        assert_null(strstr(text_in(finding(report, "fragmentation"), "remedy"), "activedefrag"));
        return;
    }
    wait_at_most(60, client_call(ward.client, "MEMORY PURGE") &&
                         number_in(report, "rss") - rss(ward) > 0.9 * gain);
    assert_true(number_in(report, "rss") - rss(ward) < 1.1 * gain);
    assert_troubles(doctor_visit(ward.server, NULL), "");
}

/* Queued commands keep their arguments, which no defrag can move. */
static void holes_between_immovable_objects_stall_defrag(void **state)
{
    struct ward ward = admit(state, NULL);
    struct client *keeper = client_connect(ward.server);

    assert_reply(keeper, "MULTI", "+OK");
    for (int i = 0; i < 3000; i++) {
        for_each(ward.client, 8, test_format("call('set', 'k:%d:' .. i, pad(500))", i));
        assert_reply(keeper, "ECHO \"v\"*500", "+QUEUED");
    }
    assert_reply(ward.client, "FLUSHALL SYNC", "+OK");
    for_each(ward.client, 2000, "call('set', i, i)");
    assert_reply(ward.client, "MEMORY PURGE", "+OK");
    assert_reply(ward.client, "CONFIG SET active-defrag-ignore-bytes 1mb activedefrag yes", "+OK");
    wait_until(info_integer(ward.client, "active_defrag_misses") > 50000);
    expect(ward, "defrag-stalled");
    wait_until(info_integer(ward.client, "active_defrag_running") == 0);
}

static void deletes_without_the_purge_thread_leave_dirty_pages(void **state)
{
    struct ward ward = admit(state, ARGV("--jemalloc-bg-thread", "no"));

    for_each(ward.client, 100000, "call('set', i, pad(400))");
    for_each(ward.client, 100000, "call('del', i)");

    json_t *report = expect(ward, "dirty-pages");
    wait_until(number_in(report, "rss") - rss(ward) >
               0.9 * number_in(finding(report, "dirty-pages"), "gain"));
}

/* ---- Capacity ---- */

static void a_full_cache_whose_values_grow_has_no_headroom(void **state)
{
    struct ward ward =
        admit(state, ARGV("--maxmemory", "30mb", "--maxmemory-policy", "allkeys-random"));

    flood(ward, 100000, "SET small:%d \"v\"*250");
    flood(ward, 20000, "SET large:%d \"v\"*2000");

    json_t *report =
        doctor_visit(ward.server, ARGV("--memory-limit", test_format("%.0f", rss(ward) * 1.08)));
    assert_troubles(report, "fragmentation no-headroom");
    assert_true(number_in(report, "maxmemory") < 30 * MB);
    apply_remedy(ward.client, finding(report, "no-headroom"));
    assert_int_equal(info_integer(ward.client, "maxmemory"), number_in(report, "maxmemory"));
}

static void maxmemory_at_the_limit_has_no_headroom(void **state)
{
    struct ward ward = admit(state, ARGV("--maxmemory", "1gb", "--save", "3600 1"));
    json_t *report = expect_with(ward, "no-headroom", ARGV("--memory-limit", "1Gi"));

    assert_in_range(number_in(report, "maxmemory"), 0.6 * 1024 * MB, 0.7 * 1024 * MB);
    expect_with(ward, "", ARGV("--memory-limit", "1Gi"));
}

static void keys_without_a_ttl_that_pile_up_are_growth(void **state)
{
    struct ward ward = admit(state, NULL);
    const char *earlier = file_with(""), *later = file_with("");

    for_each(ward.client, 20000, "call('set', 'steady:' .. i, pad(300))");
    doctor_visit(ward.server, ARGV("--save", earlier));
    for_each(ward.client, 10000, "call('set', 'leak:' .. i, pad(300))");
    doctor_visit(ward.server, ARGV("--save", later));

    json_t *report = doctor_run(ARGV("--file", earlier, "--file", later));
    assert_troubles(report, "growth");
    assert_says(report, "growth", "evidence", "leak:* has grown");
    assert_null(strstr(text_in(finding(report, "growth"), "evidence"), "steady:*"));
}

/* ---- Expiry ---- */

static void a_few_short_ttls_among_long_ones_are_a_backlog(void **state)
{
    struct ward ward = admit(state, NULL);

    for_each(ward.client, 100000, "call('set', 'long:' .. i, 'v', 'ex', 9000 + math.random(9000))");
    for_each(ward.client, 5000, "call('set', 'short:' .. i, pad(3000), 'px', 100)");

    json_t *report = expect(ward, "expired-backlog");
    assert_in_range(number_in(finding(report, "expired-backlog"), "bytes"), 10 * MB, 18 * MB);
}

static void one_deadline_for_many_keys_is_a_spike(void **state)
{
    struct ward ward = admit(state, NULL);

    for_each(ward.client, 60000,
             test_format("call('set', 'page:' .. i, 'v', 'exat', %ld)", time(NULL) + 600));
    assert_says(expect(ward, "expiry-spike"), "expiry-spike", "evidence", "page:*");
}

/* ---- Eviction ---- */

static void few_ttls_leave_nothing_to_evict(void **state)
{
    struct ward ward =
        admit(state, ARGV("--maxmemory", "12mb", "--maxmemory-policy", "volatile-lru"));

    flood(ward, 500, "SET token:%d v EX 9000");
    flood(ward, 15000, "SET blob:%d \"v\"*950");
    expect(ward, "nothing-to-evict");
    assert_reply(ward.client, "SET another \"v\"*950", "+OK");
}

static void ttls_on_all_but_the_big_keys_leave_nothing_to_evict(void **state)
{
    struct ward ward =
        admit(state, ARGV("--maxmemory", "20mb", "--maxmemory-policy", "volatile-lru"));

    flood(ward, 2200, "SET blob:%d \"v\"*7000");
    for_each(ward.client, 15000, "call('set', 'token:' .. i, 'v', 'ex', 900 + math.random(9000))");
    assert_says(expect(ward, "nothing-to-evict"), "nothing-to-evict", "evidence", "blob:*");
}

static void a_full_server_that_does_not_evict_refuses_writes(void **state)
{
    struct ward ward = admit(state, ARGV("--maxmemory", "12mb"));

    flood(ward, 15000, "SET blob:%d \"v\"*950");
    assert_says(expect(ward, "writes-refused"), "writes-refused", "severity", "critical");
}

static void read_through(struct ward ward, int keys, int reads)
{
    unsigned seed = 1;

    for (int i = 0; i < reads; i += 100) {
        for (int j = 0; j < 100; j++)
            client_send(ward.client, "SET k:%d \"v\"*950 NX GET", rand_r(&seed) % keys);
        for (int j = 0; j < 100; j++)
            client_read(ward.client);
    }
}

static void a_working_set_far_above_maxmemory_churns(void **state)
{
    struct ward ward =
        admit(state, ARGV("--maxmemory", "8mb", "--maxmemory-policy", "allkeys-lru"));

    read_through(ward, 100000, 30000);
    for (int visit = 0; visit < 3; visit++) /* each adds hits of its own */
        assert_troubles(doctor_visit(ward.server, NULL), "eviction-churn");
    expect(ward, "eviction-churn");
}

static void a_full_cache_that_hits_is_healthy(void **state)
{
    struct ward ward =
        admit(state, ARGV("--maxmemory", "8mb", "--maxmemory-policy", "allkeys-lru"));

    read_through(ward, 8500, 60000);
    assert_int_not_equal(info_integer(ward.client, "evicted_keys"), 0);
    expect(ward, "");
}

static void a_table_about_to_double_needs_room(void **state)
{
    struct ward ward = admit(state, ARGV("--maxmemory-policy", "allkeys-lru"));
    int doubling = ward.kind == VALKEY_9 ? 7 << 14 : 1 << 17;

    for_each(ward.client, doubling - 100, "call('set', 'k' .. i, 'v')");

    long long used = info_integer(ward.client, "used_memory");
    assert_reply(ward.client, test_format("CONFIG SET maxmemory %lld", used + 500000), "+OK");
    expect(ward, ward.kind == SNUG ? "" : "table-growth");
    if (ward.kind == SNUG)
        return;
    for_each(ward.client, 200, "call('set', 'more' .. i, 'v')");
    wait_until(info_integer(ward.client, "used_memory") > used + 900000);
    assert_int_equal(info_integer(ward.client, "evicted_keys"), 0);
}

/* ---- Buffers ---- */

static void clients_that_do_not_read_are_named(void **state)
{
    struct ward ward =
        admit(state, ARGV("--maxmemory", "30mb", "--maxmemory-policy", "allkeys-lru"));

    flood(ward, 10000, "SET k:%d \"v\"*950");
    for (int i = 0; i < 12; i++) {
        struct client *reader = client_connect(ward.server);

        assert_reply(reader, "CLIENT SETNAME hoarder", "+OK");
        /* The readers before may have had it evicted, or may leave no room for it any more. */
        client_call(ward.client, "SET big \"v\"*10000");
        for (int j = 0; j < 700; j++)
            client_send(reader, "GET big");
    }
    wait_until(info_integer(ward.client, "mem_clients_normal") > 10 << 20);
    assert_says(expect(ward, "client-buffers"), "client-buffers", "evidence", "hoarder");
}

static void generated_scripts_fill_the_cache(void **state)
{
    struct ward ward = admit(state, NULL);

    flood(ward, 30000, "SCRIPT LOAD \"return redis.call('get', 'key:%d')\"");
    expect(ward, "script-cache");
    assert_int_equal(info_integer(ward.client, "number_of_cached_scripts"), 0);
}

/* ---- Replicas and children ---- */

/* A replica that asks for the data, and then takes none of it. */
static void begin_sync(struct ward ward)
{
    struct client *replica = client_connect(ward.server);
    long long syncs = info_integer(ward.client, "sync_full");

    client_send(replica, "PSYNC ? -1");
    wait_until(info_integer(ward.client, "sync_full") > syncs);
}

static void syncs_that_overflow_the_buffer_never_end(void **state)
{
    struct ward ward = admit(state, ARGV("--client-output-buffer-limit", "replica 1mb 1mb 60",
                                         "--repl-diskless-sync", "no", "--rdbcompression", "no"));

    for_each(ward.client, 16000, "call('set', 'k:' .. i, pad(950))");
    for (int i = 0; i < 3; i++) {
        begin_sync(ward);
        wait_until((for_each(ward.client, 2000, "call('set', 'k:1', pad(950))"),
                    info_integer(ward.client, "connected_slaves") == 0));
    }
    expect(ward, "replica-buffers");
}

static void a_small_backlog_makes_each_reconnection_a_full_sync(void **state)
{
    struct ward ward =
        admit(state, ARGV("--repl-backlog-size", "1mb", "--repl-diskless-sync-delay", "0"));
    struct server *replica = server_start(ward.kind, NULL);

    assert_reply(client_connect(replica), test_format("REPLICAOF 127.0.0.1 %d", ward.server->port),
                 "+OK");
    wait_until(info_integer(ward.client, "connected_slaves") == 1 &&
               strstr(info_text(ward.client, "slave0"), "online"));
    assert_reply(ward.client, "SET k v", "+OK");
    assert_reply(ward.client, "WAIT 1 15000", "1");
    assert_troubles(doctor_visit(ward.server, NULL), "");

    process_signal(replica->process, SIGSTOP);
    assert_reply(ward.client, "CLIENT KILL TYPE replica", "1");
    for_each(ward.client, 4000, "call('set', 'k', pad(950))");
    process_signal(replica->process, SIGCONT);
    wait_until(info_integer(ward.client, "sync_full") == 2 &&
               strstr(info_text(ward.client, "slave0"), "online"));
    expect(ward, "small-backlog");
}

static void overwrites_during_a_save_copy_pages(void **state)
{
    struct ward ward = admit(state, ARGV("--rdb-key-save-delay", "30"));

    for_each(ward.client, 30000, "call('set', i, pad(950))");
    client_call(ward.client, "BGSAVE");
    for_each(ward.client, 30000, "call('setrange', i, 500, 'x')");
    expect(ward, "fork-cow");
}

/* ---- Keys ---- */

static void a_set_of_many_members_is_named(void **state)
{
    struct ward ward = admit(state, NULL);

    for_each(ward.client, 2000, "call('set', 'k:' .. i, 'v')");
    for_each(ward.client, 150000, "call('sadd', 'followers', 'user:' .. i)");

    json_t *report = expect(ward, "big-keys");
    assert_says(report, "big-keys", "summary", "followers");
    assert_says(report, "big-keys", "remedy", "lazyfree-lazy-user-del");
}

static void values_just_over_a_class_lose_to_rounding(void **state)
{
    struct ward ward = admit(state, NULL);

    for_each(ward.client, 15000, "call('set', 'k:' .. i, pad(950))");
    expect(ward, "");
    for_each(ward.client, 15000, "call('set', 'k:' .. i, pad(1025))");
    assert_reply(ward.client, "MEMORY PURGE", "+OK");
    if (ward.kind == REDIS_7)
        report_item(expect(ward, ""), "unchecked", "id", "size-class-rounding");
    expect_with(ward, "size-class-rounding", ARGV("--touch"));
}

static void one_long_value_unpacks_small_hashes(void **state)
{
    struct ward ward = admit(state, NULL);

    for_each(ward.client, 8000, "for f = 1, 30 do call('hset', 'user:' .. i, 'f' .. f, 'v') end");
    expect(ward, "");
    for_each(ward.client, 8000, "call('hset', 'user:' .. i, 'bio', pad(80))");
    assert_reply(ward.client, "MEMORY PURGE", "+OK");
    assert_troubles(doctor_visit(ward.server, NULL), "encoding-overflow");
    expect_with(ward, "encoding-overflow", ARGV("--touch"));
    for_each(ward.client, 1, "call('hset', 'new', 'bio', pad(80))");
    assert_reply(ward.client, "OBJECT ENCODING new", "\"listpack\"");
}

/* ---- Healthy, though it looks sick ---- */

static void an_empty_server_has_a_high_ratio_and_no_trouble(void **state)
{
    struct ward ward = admit(state, NULL);
    json_t *report = expect(ward, "");

    assert_true(number_in(report, "rss") > 3 * (double)info_integer(ward.client, "used_memory"));
    assert_says(report, "recent-restart", "severity", "info");
    assert_string_equal(text_in(report, "unchecked"), "[]");
}

static void announced_arguments_are_not_swap(void **state)
{
    struct ward ward = admit(state, NULL);
    const char *start = "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$50000000\r\nabc";

    for (int i = 0; i < 4; i++)
        client_write(client_connect(ward.server), start, strlen(start));
    wait_until(info_integer(ward.client, "used_memory") > 150 << 20);

    json_t *report = doctor_visit(ward.server, NULL);
    assert_troubles(report, "client-buffers");
    assert_says(report, "not-resident", "evidence", "buffers reserve");
}

static void a_past_peak_is_only_information(void **state)
{
    struct ward ward = admit(state, NULL);

    for_each(ward.client, 100000, "call('set', i, pad(400))");
    client_call(ward.client, "INFO");
    for_each(ward.client, 95000, "call('del', i)");
    assert_reply(ward.client, "MEMORY PURGE", "+OK");
    assert_says(expect(ward, ""), "past-peak", "severity", "info");
}

static void large_values_are_padded_and_not_fragmented(void **state)
{
    struct ward ward = admit(state, NULL);

    for_each(ward.client, 2000, "call('set', 'a' .. i, pad(16000))");
    for_each(ward.client, 1000, "call('set', 'b' .. i, pad(16384))");
    expect(ward, "");
    assert_troubles(doctor_read(client_call(ward.client, "INFO")->text, NULL), "");
}

enum {
    PEERS = 1 << VALKEY_9 | 1 << REDIS_8 | 1 << REDIS_7,
    ALL = PEERS | 1 << SNUG,
};

// clang-format off
#define CASE(function, kinds) {#function, function, kinds}
// clang-format on

static const struct {
    const char *name;
    CMUnitTestFunction function;
    unsigned kinds;
} cases[] = {
    CASE(random_deletes_are_fragmentation_and_the_gain_comes_true, ALL),
    CASE(holes_between_immovable_objects_stall_defrag, 1 << VALKEY_9 | 1 << REDIS_8),
    CASE(deletes_without_the_purge_thread_leave_dirty_pages, PEERS),
    CASE(a_full_cache_whose_values_grow_has_no_headroom, PEERS),
    CASE(maxmemory_at_the_limit_has_no_headroom, ALL),
    CASE(keys_without_a_ttl_that_pile_up_are_growth, ALL),
    CASE(a_few_short_ttls_among_long_ones_are_a_backlog, PEERS),
    CASE(one_deadline_for_many_keys_is_a_spike, ALL),
    CASE(few_ttls_leave_nothing_to_evict, ALL),
    CASE(ttls_on_all_but_the_big_keys_leave_nothing_to_evict, ALL),
    CASE(a_full_server_that_does_not_evict_refuses_writes, ALL),
    CASE(a_working_set_far_above_maxmemory_churns, ALL),
    CASE(a_full_cache_that_hits_is_healthy, ALL),
    CASE(a_table_about_to_double_needs_room, ALL),
    CASE(clients_that_do_not_read_are_named, ALL),
    CASE(generated_scripts_fill_the_cache, ALL),
    CASE(syncs_that_overflow_the_buffer_never_end, ALL),
    CASE(a_small_backlog_makes_each_reconnection_a_full_sync, ALL),
    CASE(overwrites_during_a_save_copy_pages, PEERS),
    CASE(a_set_of_many_members_is_named, ALL),
    CASE(values_just_over_a_class_lose_to_rounding, ALL),
    CASE(one_long_value_unpacks_small_hashes, PEERS),
    CASE(an_empty_server_has_a_high_ratio_and_no_trouble, ALL),
    CASE(announced_arguments_are_not_swap, PEERS),
    CASE(a_past_peak_is_only_information, ALL),
    CASE(large_values_are_padded_and_not_fragmented, ALL),
};

int main(void)
{
    static const enum server_kind kinds[] = {SNUG, VALKEY_9, REDIS_8, REDIS_7};
    static char names[COUNT_OF(cases) * SERVER_KINDS][96];
    struct CMUnitTest tests[COUNT_OF(names)];
    size_t count = 0;

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (size_t k = 0; k < SERVER_KINDS; k++) {
            if (!(cases[i].kinds & 1U << kinds[k]))
                continue;
            snprintf(names[count], sizeof names[count], "%s: %s", server_name(kinds[k]),
                     cases[i].name);
            tests[count] = test_case(names[count], cases[i].function, &kinds[k]);
            count++;
        }
    return test_run_all(tests, count);
}
