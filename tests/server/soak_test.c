/*
 * Everything at once, for SOAK_SECONDS: random commands against Valkey (support/duel.h), cache
 * traffic against a model (support/cache.h), clients that drop, saves, rewrites of the log, a
 * replica whose link breaks, and defragmentation.
 *
 * The duel's deadlines are hours away and the cache's are nearer, so under volatile-ttl only the
 * cache is evicted. The other policies get the rounds in which there is no duel.
 */
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tests/server/differential_forms.h"
#include "tests/support/cache.h"
#include "tests/support/logged.h"
#include "tests/support/node.h"

enum {
    SHORT_SECONDS = 3,
    STEPS_PER_ROUND = 1500,
    STEPS_PER_DROP = 50,
    ROUNDS_PER_CYCLE = 4,
    CYCLES_PER_FLUSH = 12,
    /* Propagation and scripts keep three buffers of up to 16 KB for their next use. */
    DRIFT_BYTES = 64 << 10,
    /* The program, the buffers, the backlog and the interpreter. */
    RSS_ALLOWANCE = 16 << 20,
};

struct soak {
    struct node primary, replica;
    struct duel *duel;
    struct cache *cache;
    long long maxmemory;
    long long empty_memory, drift, most_rss;
    size_t commands;
    unsigned round;
};

/* ---- Traffic ---- */

/* Whatever these leave undone would show in the duel's keys, or in the memory. */
static void drop_a_client(struct soak *soak, size_t turn)
{
    static const char *const last_words[] = {
        "*3\r\n$3\r\nSET\r\n$8\r\nstring:1\r\n$100000\r\nunfinished",
        "WATCH string:1 hash:1\r\nMULTI\r\nSET string:1 dropped\r\nDEL hash:1\r\n",
        "BLPOP never nor 0\r\n",
        "SUBSCRIBE news\r\nPSUBSCRIBE __key*\r\n",
        "SELECT 2\r\nKEYS *\r\nKEYS *\r\nCOMMAND DOCS\r\n",
        "MONITOR\r\n",
        "CLIENT SETNAME brief\r\n*1\r\n$x\r\n",
    };
    const char *words = last_words[turn % COUNT_OF(last_words)];
    struct client *client = client_connect(soak->primary.server);

    client_write(client, words, strlen(words));
    cache_step(soak->cache, soak->round);
    client_close(client);
}

/* It goes on beside the round's traffic. */
static void start_upheaval(struct soak *soak)
{
    struct client *client = soak->primary.client;

    switch (soak->round % 5) {
    case 0:
        wait_until(info_integer(client, "rdb_bgsave_in_progress") == 0);
        assert_reply(client, "BGSAVE SCHEDULE", "like +Background*");
        break;
    case 1:
        await_rewrite(client);
        assert_reply(client, "BGREWRITEAOF", "like +Background*");
        break;
    case 2:
        assert_reply(client, "CLIENT KILL TYPE replica", "1");
        break;
    case 3:
        assert_reply(soak->replica.client, "REPLICAOF NO ONE", "+OK");
        assert_reply(soak->replica.client, "SET astray 1", "+OK");
        node_point_at(soak->replica, soak->primary.server->port);
        break;
    default:
        assert_reply(client, "CONFIG SET active-defrag-move-all yes", "+OK");
    }
}

static void set_policy(struct soak *soak, const char *policy)
{
    assert_reply(soak->primary.client, test_format("CONFIG SET maxmemory-policy %s", policy),
                 "+OK");
}

static void run_traffic(struct soak *soak, bool with_duel)
{
    for (size_t step = 0; step < STEPS_PER_ROUND; step++) {
        cache_step(soak->cache, soak->round / ROUNDS_PER_CYCLE);
        if (with_duel)
            soak->commands = duel_step(soak->duel, RARE);
        if (step % STEPS_PER_DROP == 0)
            drop_a_client(soak, step / STEPS_PER_DROP);
        if (step == STEPS_PER_ROUND / 4)
            start_upheaval(soak);
    }
    assert_reply(soak->primary.client, "CONFIG SET active-defrag-move-all no", "+OK");
}

/* ---- Checks ---- */

static const char *digest_of(struct client *client)
{
    return client_call(client, "DEBUG DIGEST")->text;
}

/* Keys go on expiring for a moment. */
static void check_replica(struct soak *soak)
{
    node_catch_up(soak->replica, soak->primary);
    wait_until(strcmp(digest_of(soak->primary.client), digest_of(soak->replica.client)) == 0);
}

static void check_figures(struct soak *soak)
{
    struct client *client = soak->primary.client;
    long long rss = info_integer(client, "used_memory_rss");

    soak->most_rss = rss > soak->most_rss ? rss : soak->most_rss;
#ifndef __SANITIZE_ADDRESS__
    assert_in_range(rss, 1, soak->maxmemory * 3 / 2 + RSS_ALLOWANCE);
#endif
    assert_in_range(cache_losses(soak->cache), 0, info_integer(client, "evicted_keys"));
    assert_true(node_says(soak->primary, "rdb_last_bgsave_status", "ok"));
    assert_true(node_says(soak->primary, "aof_last_bgrewrite_status", "ok"));
}

/* Without the buffers of replication and the log, whose sizes depend on the moment. */
static long long memory_at_rest(struct client *client)
{
    return info_integer(client, "used_memory") -
           info_integer(client, "mem_total_replication_buffers") -
           info_integer(client, "mem_aof_buffer");
}

static void check_drift(struct soak *soak)
{
    struct client *client = soak->primary.client;

    duel_send(soak->duel, "FLUSHALL (SYNC|ASYNC)");
    assert_reply(client, "SCRIPT FLUSH", "+OK");
    assert_reply(client, "SLOWLOG RESET", "+OK");
    wait_until(info_integer(client, "lazyfree_pending_objects") == 0 &&
               info_integer(client, "active_defrag_running") == 0);
    wait_until(llabs(soak->drift = memory_at_rest(client) - soak->empty_memory) <= DRIFT_BYTES);
    cache_forget(soak->cache);
}

static void check_files(struct soak *soak)
{
    const char *digest = test_format("%s", digest_of(soak->primary.client));

    await_rewrite(soak->primary.client);
    wait_until(strcmp(client_call(soak->primary.client, "SAVE")->text, "OK") == 0);
    for (int from_log = 0; from_log < 2; from_log++) {
        const char *copy = test_folder();

        shell_in(soak->primary.server->folder,
                 test_format("cp -r dump.rdb appendonlydir %s", copy));
        struct node node = node_start(SNUG, ARGV("--dir", copy, "--enable-debug-command", "yes",
                                                 "--appendonly", from_log ? "yes" : "no"));
        wait_until(strcmp(digest_of(node.client), digest) == 0);
        server_stop(node.server);
        shell_in(copy, "rm -r dump.rdb appendonlydir");
    }
}

/* ---- The whole ---- */

static void run_round(struct soak *soak, bool with_duel)
{
    run_traffic(soak, with_duel);
    check_replica(soak);
    check_figures(soak);
    soak->round++;
}

static void run_cycle(struct soak *soak)
{
    static const char *const policies[] = {"allkeys-lru", "allkeys-lfu", "allkeys-random",
                                           "volatile-lru", "volatile-lfu"};
    static const int duel_databases[] = {15, 1, 0};

    set_policy(soak, "volatile-ttl");
    for (int i = 1; i < ROUNDS_PER_CYCLE; i++)
        run_round(soak, true);
    for (size_t i = 0; i < COUNT_OF(duel_databases); i++) {
        duel_compare_database(soak->duel, duel_databases[i]);
        duel_send(soak->duel, "FLUSHDB (SYNC|ASYNC)");
    }
    set_policy(soak, policies[soak->round / ROUNDS_PER_CYCLE % COUNT_OF(policies)]);
    run_round(soak, false);
}

static void begin(struct soak *soak)
{
    static const struct form *const tables[] = {string_forms, bit_forms,        key_forms,
                                                moving_forms, hash_forms,       list_forms,
                                                set_forms,    sorted_set_forms, NULL};
    unsigned seed = test_setting("TEST_SEED", 1);

    setenv("LC_ALL", "C", true); /* SORT ALPHA collates by the server's locale */
    struct client *model = client_connect(server_start(VALKEY_9, NULL));
    soak->replica = node_start(SNUG, ARGV("--enable-debug-command", "yes"));
    soak->primary =
        node_start(SNUG, ARGV("--enable-debug-command", "yes", "--appendonly", "yes", "--maxmemory",
                              test_format("%lld", soak->maxmemory), "--maxmemory-samples", "10",
                              "--active-defrag-ignore-bytes", "256kb", "--notify-keyspace-events",
                              "KEA", "--repl-backlog-size", "4mb"));
    node_follow(soak->replica, soak->primary);
    soak->duel = duel_begin(client_connect(soak->primary.server), model,
                            grammar_make(rules, COUNT_OF(rules), seed), tables);

    struct client *client = client_connect(soak->primary.server);
    assert_reply(client, "SELECT 2", "+OK");
    soak->empty_memory = memory_at_rest(soak->primary.client);
    soak->cache = cache_begin(client, 3 * (size_t)soak->maxmemory, seed);
}

/* Each of them must have happened. */
static void report(struct soak *soak)
{
    static const char *const counters[] = {
        "total_commands_processed",
        "total_connections_received",
        "expired_keys",
        "evicted_keys",
        "rdb_saves",
        "aof_rewrites",
        "sync_full",
        "sync_partial_ok",
        "active_defrag_hits",
    };

    print_message("%u rounds, %zu commands against Valkey, %lld hits in the cache\n", soak->round,
                  soak->commands, cache_hits(soak->cache));
    print_message("maxmemory %lld, most RSS %lld, drift in used_memory %lld\n", soak->maxmemory,
                  soak->most_rss, soak->drift);
    assert_true(cache_hits(soak->cache) > 0);
    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        long long count = info_integer(soak->primary.client, counters[i]);

        print_message("%s %lld\n", counters[i], count);
        assert_true(count > 0);
    }
}

static void under_everything_at_once_replies_stay_right_and_memory_level(void **state)
{
    time_t seconds = test_setting("SOAK_SECONDS", SHORT_SECONDS);
    bool brief = seconds < 60;
    struct soak soak = {.maxmemory = brief ? 4 << 20 : 24 << 20};

    (void)state;
    begin(&soak);
    for (time_t end = time(NULL) + seconds, cycles = 1;; cycles++) {
        time_t began = time(NULL);

        run_cycle(&soak);
        bool last = time(NULL) >= end;
        if (last || cycles % CYCLES_PER_FLUSH == 0) {
            cache_settle(soak.cache);
            check_replica(&soak);
            if (last)
                assert_same_data(soak.primary, soak.replica);
            check_files(&soak);
            check_drift(&soak);
        }
        if (last)
            break;
        /* It leaves the machine half of the time, and lets the server idle. */
        if (!brief)
            sleep((unsigned)(time(NULL) - began));
    }
    report(&soak);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(under_everything_at_once_replies_stay_right_and_memory_level),
    };
    return RUN_TESTS(tests);
}
