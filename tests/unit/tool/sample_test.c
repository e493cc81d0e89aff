/* Sampling the keys of real servers. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "doctor/collect/cluster.h"
#include "doctor/collect/collect.h"
#include "doctor/collect/sample.h"
#include "tests/support/server.h"

static struct snapshot snapshot;
static const struct survey *const survey = &snapshot.survey;
static struct error error;
static struct link *writer;
static size_t unread;
static int port;

static void close_link(void *link)
{
    link_close(link);
}

static struct link *connect_as(const char *user)
{
    struct address address;

    address_init(&address);
    address.port = port;
    address.timeout = PATIENCE_SECONDS;
    snprintf(address.user, sizeof address.user, "%s", user);
    struct link *link = link_open(&address, &error);
    assert_non_null(link);
    test_defer(close_link, link);
    return link;
}

static enum server_kind start(void **state, const char *const options[])
{
    struct server *server = server_start(*(const enum server_kind *)*state, options);

    port = server->port;
    writer = connect_as("");
    unread = 0;
    return server->kind;
}

/* Returns the last reply. */
static const redisReply *settle(void)
{
    const redisReply *reply = NULL;

    for (; unread > 0; unread--)
        if (!(reply = link_read(writer, &error)) || link_refusal(writer))
            test_fail("%s", reply ? reply->str : error.text);
    return reply;
}

/* Queues a command whose words are parted by spaces. "%0*d" makes a value of some length. */
PRINTF_LIKE(1) static void put(const char *format, ...)
{
    char line[8192], *rest = line;
    const char *words[64];
    int count = 0;
    va_list arguments;

    if (unread == 2000)
        settle();
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    while ((words[count] = strsep(&rest, " ")))
        count++;
    link_queue(writer, count, words, NULL);
    unread++;
}

#define ASK(...) (put(__VA_ARGS__), settle())

static void sample_as(const char *user, struct sample_options options)
{
    struct link *link = connect_as(user);

    settle();
    snapshot_init(&snapshot);
    if (!collect(link, COLLECT_ALL, &snapshot, &error) ||
        !sample_keys(link, &options, &snapshot, &error))
        test_fail("%s", error.text);
}

/* A number of samples, unlike the default, does not depend on the machine's speed. */
static void sample(uint64_t samples)
{
    sample_as("", (struct sample_options){.samples = samples, .all = samples == 0});
}

static const struct pattern *pattern(const char *name)
{
    for (size_t i = 0; i < survey->pattern_count; i++)
        if (strcmp(survey->patterns[i].name, name) == 0)
            return &survey->patterns[i];
    test_fail("no pattern is named %s", name);
}

#define assert_near(figure, truth, share)                                                          \
    assert_in_range((uintmax_t)(figure), (uintmax_t)((truth) * (1 - (share))),                     \
                    (uintmax_t)((truth) * (1 + (share))))

static void a_small_server_is_seen_whole_and_left_untouched(void **state)
{
    enum server_kind kind = start(state, ARGV("--maxmemory-policy", "allkeys-lfu",
                                              "--lfu-log-factor", "0", "--lfu-decay-time", "0"));

    for (int i = 0; i < 300; i++) {
        put("SELECT %d", i % 3);
        put("SET odd:%d %0*d", i, 1025, 0);
        put("SET even:%d %0*d PXAT 4000000000000", i, 950, 0);
        put("HSET long:%d a 1 b 2 c 3 d 4 e 5 f %0*d", i, 70, 0);
        put("HSET short:%d a 1 b 2", i);
    }
    put("RPUSH queue %0*d", 5000, 0);
    long long uses = ASK("OBJECT FREQ long:2")->integer;
    sample(5000);

    assert_true(survey->exact);
    assert_int_equal(survey->keys, 1201);
    assert_string_equal(survey->big_keys[0].name, "queue");
    assert_int_equal(survey->big_keys[0].database, 2);
    assert_string_equal(pattern("long:*")->type, "hash");
    assert_int_equal(pattern("even:*")->expiring_keys, 300);
    assert_int_equal(survey->expiring_bytes, pattern("even:*")->bytes);
    assert_string_equal(survey->spike_pattern, "even:*");
    assert_near(pattern("odd:*")->bytes, 300. * (double)ASK("MEMORY USAGE odd:200")->integer, 0.02);
    assert_int_equal(pattern("long:*")->unpacked_keys, 300);
    assert_int_equal(pattern("short:*")->unpacked_keys, 0);
    for (const char *const *key = ARGV("long:2", "odd:2", "queue"); *key; key++)
        assert_int_equal(ASK("OBJECT FREQ %s", *key)->integer, uses);

    assert_int_equal(survey->without_lengths, kind == REDIS_7);
    sample_as("", (struct sample_options){.all = true, .may_touch = true});
    assert_near(pattern("odd:*")->rounding_bytes, 300 * 245., 0.03);
    assert_int_equal(pattern("odd:*")->value_class, 1280);
    assert_in_range(pattern("odd:*")->fitting_value_size, 1005, 1018);
    assert_int_equal(pattern("long:*")->longest_element, 70);
}

static void put_numbered(const char *command, int family, int i, int size)
{
    char value[1024] = "", name[96];
    unsigned mixed = (unsigned)i * 2654435761U;

    if (family % 3 == 0)
        snprintf(name, sizeof name, "%08x-abcd-4%03x-8abc-%012x", mixed, mixed >> 20, i);
    else
        snprintf(name, sizeof name, family % 3 == 1 ? "%032x" : "%u", mixed);
    memset(value, 'v', (size_t)size);
    put("%s app%d:%s%s%s", command, family, name, size ? " " : "", value);
}

static void the_pattern_that_fragments_ranks_first(void **state)
{
    const int planted = 6, each = 2000;

    start(state, NULL);
    for (int i = 0; i < 4 * each; i++) {
        put_numbered("SET", planted, i, 200);
        for (int family = 0; i < each && family < 20; family++)
            if (family != planted)
                put_numbered("SET", family, i, family < 10 ? 10 + 8 * family : 45 * family);
    }
    for (int i = 0; i < 4 * each; i++)
        if (i % 4)
            put_numbered("DEL", planted, i, 0);
    put_numbered("MEMORY USAGE", planted, 0, 0);
    double bytes = each * (double)settle()->integer;
    sample(20000);

    assert_false(survey->exact);
    assert_int_equal(survey->pattern_count, 20);
    assert_near(pattern("app6:*")->bytes, bytes, 0.1);
    double waste = snapshot_pattern_waste(&snapshot, pattern("app6:*"));
    assert_true(waste > 0);
    for (size_t i = 0; i < survey->pattern_count; i++)
        assert_true(snapshot_pattern_waste(&snapshot, &survey->patterns[i]) <= waste);
}

static void each_database_counts_for_its_share(void **state)
{
    static const int keys[] = {30000, 10000, 5};

    start(state, NULL);
    for (int database = 0; database < 3; database++) {
        put("SELECT %d", database);
        for (int i = 0; i < keys[database]; i++)
            put("SET db%d:%d v", database, i + 100);
    }
    sample(4000);
    assert_in_range(survey->sampled, 3900, 4400);
    assert_near(pattern("db0:*")->keys, 30000., 0.05);
    assert_near(pattern("db1:*")->keys, 10000., 0.1);
    assert_int_equal(lround(pattern("db2:*")->keys), 5);
}

static void a_giant_key_is_neither_multiplied_nor_overlooked(void **state)
{
    start(state, NULL);
    for (int i = 0; i < 2000; i++)
        put("SET k:%d v", i);
    put("SETRANGE giant 20000000 x");
    for (int round = 0; round < 2; round++) {
        sample(round ? 1900 : 100);
        assert_in_range(survey->bytes + survey->unseen_bytes, 20000000, 28000000);
    }
}

/* Whether the search gets to it in time depends on the machine. */
static void a_giant_among_many_keys_is_found_or_reported(void **state)
{
    start(state, NULL);
    for (int i = 0; i < 125000; i++)
        put("MSET a:%d v b:%d v c:%d v d:%d v", i, i, i, i);
    for (int i = 0; i < 10000; i++)
        put("RPUSH giant %0*d", 4000, 0);
    sample_as("", (struct sample_options){0});
    if (strcmp(survey->big_keys[0].name, "giant") != 0) {
        assert_true(survey->unseen_bytes > 25e6);
        return;
    }
    assert_string_equal(survey->big_keys[0].type, "list");
    assert_int_equal(survey->big_keys[0].length, 10000);
    assert_near(pattern("giant")->bytes, 41e6, 0.2);
}

static void dead_keys_are_estimated(void **state)
{
    start(state, ARGV("--enable-debug-command", "yes"));
    put("DEBUG SET-ACTIVE-EXPIRE 0");
    for (int i = 0; i < 40000; i++)
        put(i % 4 ? "SET live:%d %0*d EX 9999" : "SET dead:%d %0*d PX 1", i, i % 4 ? 5 : 1000, 0);
    put("SET last v PX 2");
    wait_until(ASK("EXISTS last")->integer == 0);
    sample(4000);
    assert_near(survey->dead_keys, 10000., 0.15);
    assert_near(survey->dead_bytes / survey->dead_keys, 1090., 0.1);
    assert_near(survey->keys, 30000., 0.05);
}

static void blocked_commands_are_worked_around_or_named(void **state)
{
    enum server_kind kind = start(state, NULL);

    for (const char *const *denied = ARGV("scan", "memory", "@read", "pttl"); *denied; denied++)
        put("ACL SETUSER no%s on nopass ~* +@all -%s", *denied, *denied);
    for (int i = 0; i < 500; i++)
        put("SET k:%d %0*d EX 9999", i + 100, 300, 0);
    put("PFADD visitors a");
    sample(0);
    double bytes = pattern("k:*")->bytes;
    assert_string_equal(pattern("visitors")->type, kind == REDIS_7 ? "string" : "hyperloglog");

    sample_as("noscan", (struct sample_options){.all = true});
    assert_contains(survey->caveat, "SCAN: NOPERM");
    assert_false(survey->exact);
    assert_near(pattern("k:*")->bytes, bytes, 0.05);
    sample_as("nomemory", (struct sample_options){.all = true, .may_touch = true});
    assert_contains(survey->caveat, "MEMORY USAGE: NOPERM");
    assert_near(pattern("k:*")->bytes, bytes, 0.05);
    sample_as("nopttl", (struct sample_options){.all = true});
    assert_contains(survey->caveat, "PTTL: NOPERM");
    sample_as("no@read", (struct sample_options){.all = true});
    assert_false(snapshot.sources & FROM(KEYS));
    assert_contains(snapshot.gaps[SOURCE_KEYS], "SCAN: NOPERM");
}

static void hash_tags_do_not_mislead_on_a_cluster_node(void **state)
{
    struct cluster cluster;

    start(state,
          ARGV("--cluster-enabled", "yes", "--cluster-port", test_format("%d", reserve_port())));
    put("CLUSTER ADDSLOTSRANGE 0 16383");
    settle();
    wait_until(link_ask(writer, &error, "EXISTS", "k"));
    assert_true(cluster_discover(writer, &cluster, &error));
    test_adopt(cluster.nodes);
    assert_true(cluster.count == 1 && cluster.nodes->slots == 16384 && cluster.nodes->port == port);

    for (int i = 0; i < 20000; i++)
        put(i % 2 ? "SET {tenant}:%d v" : "SET loose:%d v", i);
    sample(5000);
    assert_near(pattern("{tenant}:*")->keys, 10000., 0.1);
    sample(0);
    assert_true(survey->exact);
}

static bool stop_early(void *calls, double done, double total)
{
    ++*(int *)calls;
    return done < total / 4;
}

static void a_cancelled_sample_keeps_what_it_has(void **state)
{
    int calls = 0;

    start(state, NULL);
    for (int i = 0; i < 20000; i++)
        put("SET k:%d v", i);
    sample_as("", (struct sample_options){.all = true, .progress = stop_early, .context = &calls});
    assert_true(calls > 1 && !survey->exact);
    assert_in_range(survey->sampled, 5000, 7000);
    assert_int_equal(lround(survey->keys), 20000);

    sample_as("", (struct sample_options){.rate = 100, .seconds = 0.3});
    assert_in_range(survey->sampled, 1, 100);
}

static const enum server_kind kinds[] = {SNUG, VALKEY_9, REDIS_8, REDIS_7};

#define ON(kind, test) test_case(#test "_on_" #kind, test, &kinds[kind])
#define ON_PEERS(test) ON(VALKEY_9, test), ON(REDIS_8, test), ON(REDIS_7, test)
#define ON_ALL(test) ON(SNUG, test), ON_PEERS(test)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_ALL(a_small_server_is_seen_whole_and_left_untouched),
        ON_ALL(the_pattern_that_fragments_ranks_first),
        ON_ALL(each_database_counts_for_its_share),
        ON_ALL(a_giant_key_is_neither_multiplied_nor_overlooked),
        ON(SNUG, a_giant_among_many_keys_is_found_or_reported),
        ON(VALKEY_9, a_giant_among_many_keys_is_found_or_reported),
        ON_PEERS(dead_keys_are_estimated),
        ON_PEERS(blocked_commands_are_worked_around_or_named),
        ON(REDIS_8, hash_tags_do_not_mislead_on_a_cluster_node),
        ON(VALKEY_9, hash_tags_do_not_mislead_on_a_cluster_node),
        ON(SNUG, a_cancelled_sample_keeps_what_it_has),
    };

    signal(SIGPIPE, SIG_IGN);
    return RUN_TESTS(tests);
}
