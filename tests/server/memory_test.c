/* The MEMORY subcommands. */
#include <stdlib.h>
#include <string.h>

#include "tests/support/client.h"

static const struct reply *field(const struct reply *map, const char *name)
{
    for (size_t i = 0; i + 1 < map->count; i += 2)
        if (strcmp(map->elements[i].text, name) == 0)
            return &map->elements[i + 1];
    test_fail("no field %s", name);
}

static long long memory_stat(struct client *client, const char *name)
{
    return field(client_call(client, "MEMORY STATS"), name)->integer;
}

static long long sum_of_bins(struct client *client, const char *name, const char *factor)
{
    const struct reply *bins = client_call(client, "MEMORY BINS");
    long long sum = 0;

    for (const struct reply *bin = bins->elements; bin < bins->elements + bins->count; bin++)
        sum += field(bin, name)->integer * (factor ? field(bin, factor)->integer : 1);
    return sum;
}

static void read_replies(struct client *client, int count)
{
    while (count--)
        assert_int_not_equal(client_read(client)->type, REPLY_ERROR);
}

/* Every kind of value, named "0" and up. Returns how many keys. */
static int add_every_kind(struct client *client)
{
    static const char *const forms[] = {
        "APPEND %d \"x%d\"*9",
        "INCRBY %d %d",
        "RPUSH %d e%d",
        "RPUSH %d \"e%d\"*900",
        "SADD %d %d",
        "SADD %d m%d",
        "ZADD %d 1 m%d",
        "ZADD %d 1 \"m%d\"*200",
        "HSET %d f%d v",
        "HSET %d f%d \"v\"*700",
        "HSETEX %d EX 1000 FIELDS 1 f%d v",
    };
    static const int lengths[] = {1, 20, 2000};
    int keys = 0;

    for (size_t i = 0; i < COUNT_OF(forms); i++)
        for (size_t j = 0; j < COUNT_OF(lengths); j++, keys++) {
            for (int n = 0; n < lengths[j]; n++)
                client_send(client, forms[i], keys, n);
            read_replies(client, lengths[j]);
        }
    return keys;
}

/* Leaves one key in four. */
static void fragment(struct client *client, int keys, int size)
{
    for (int i = 0; i < keys; i++)
        client_send(client, "SET thin:%d \"x\"*%d", i, i % 8 < 4 ? size : 3 * size);
    read_replies(client, keys);
    for (int i = 0; i < keys; i++)
        client_send(client, "%s thin:%d", i % 4 ? "DEL" : "TYPE", i);
    read_replies(client, keys);
}

static struct client *start_without_defrag(void)
{
    return client_connect(server_start(SNUG, ARGV("--activedefrag", "no")));
}

static void defragment(struct client *client)
{
    long long passes = info_integer(client, "defrag_passes");

    assert_reply(client, "MEMORY DEFRAG", "+OK");
    wait_until(info_integer(client, "defrag_passes") > passes);
}

static void usage_of_all_keys_and_the_overhead_add_up_to_used_memory(void **state)
{
    struct client *client = start_without_defrag();
    int keys = add_every_kind(client);
    long long sum = 0;

    (void)state;
    for (int i = 0; i < keys; i++) {
        assert_reply(client, test_format("EXPIRE %d 1000 %s", i, i % 2 ? "NX" : "XX"), "0..1");
        sum += client_call(client, "MEMORY USAGE %d", i)->integer;
    }
    assert_int_equal(sum, memory_stat(client, "dataset.bytes"));
    assert_int_equal(sum, info_integer(client, "used_memory_dataset"));
    assert_int_equal(keys, memory_stat(client, "keys.count"));

    long long total = sum + memory_stat(client, "overhead.total");
    assert_in_range(info_integer(client, "used_memory"), total * 99 / 100, total * 101 / 100);
}

static void usage_does_not_count_as_a_use(void **state)
{
    struct client *client = client_connect(
        server_start(SNUG, ARGV("--maxmemory-policy", "allkeys-lfu", "--lfu-decay-time", "0")));

    (void)state;
    assert_reply(client, "SET k v", "+OK");
    assert_reply(client, "MEMORY USAGE k", "16..64");
    assert_reply(client, "OBJECT FREQ k", "5");
}

static void bins_tell_what_a_pass_will_give_back(void **state)
{
    struct client *client = start_without_defrag();

    (void)state;
    assert_reply(client, "MEMORY BINS", "[]");
    fragment(client, 40000, 100);
    assert_reply(client, "MEMORY PURGE", "+OK");

    long long reclaimable = sum_of_bins(client, "reclaimable", NULL);
    assert_in_range(reclaimable, 5 << 20, sum_of_bins(client, "waste", NULL));
    assert_int_equal(reclaimable, info_integer(client, "defrag_reclaimable_bytes"));
    assert_int_equal(sum_of_bins(client, "live", "size"),
                     memory_stat(client, "dataset.bytes") +
                         memory_stat(client, "overhead.db.hashtable.lut"));
    defragment(client);
    assert_int_equal(info_integer(client, "defrag_reclaimed_bytes"), reclaimable);
    assert_int_equal(sum_of_bins(client, "reclaimable", NULL), 0);
}

struct map_summary {
    long long age_ms, slabs, live;
    size_t cells, used, sparse, full; /* of those with slabs: under 40%, and over 90% */
};

static struct map_summary look(struct client *client, int cells)
{
    const struct reply *map = client_call(client, "MEMORY HEAPMAP %d", cells);
    struct map_summary summary = {.age_ms = field(map, "age-ms")->integer,
                                  .cells = field(map, "slabs")->count};

    assert_in_range(summary.cells, 0, cells);
    assert_int_equal(field(map, "live")->count, summary.cells);
    for (size_t i = 0; i < summary.cells; i++) {
        long long slabs = field(map, "slabs")->elements[i].integer;
        long long live = field(map, "live")->elements[i].integer;

        assert_in_range(live, 0, slabs + 2); /* each is rounded */
        summary.slabs += slabs;
        summary.live += live;
        summary.used += slabs > 0;
        summary.sparse += live < slabs * 4 / 10;
        summary.full += live > slabs * 9 / 10;
    }
    return summary;
}

static bool map_agrees_with_bins(struct client *client, int cells)
{
    struct map_summary map = look(client, cells);

    return map.age_ms == 0 && map.live == sum_of_bins(client, "live", "size") &&
           map.slabs == map.live + sum_of_bins(client, "waste", NULL);
}

static void the_heap_map_adds_up_to_the_bins_for_every_kind_of_value(void **state)
{
    struct client *client = start_without_defrag();

    (void)state;
    assert_reply(client, "MEMORY HEAPMAP",
                 "[\"age-ms\", 0, \"cell-bytes\", ?, \"slabs\", [], \"live\", []]");
    assert_reply(client, "MEMORY HEAPMAP 0", "like -ERR *positive*");
    assert_reply(client, "MEMORY HEAPMAP 1 2", "-ERR syntax error");
    assert_reply(client, "CONFIG SET active-defrag-cycle-us 50", "+OK");
    add_every_kind(client);
    assert_reply(client, "MEMORY PURGE", "+OK");
    wait_until(map_agrees_with_bins(client, 1));
    wait_until(map_agrees_with_bins(client, 77));
    wait_until(map_agrees_with_bins(client, 1000000));
}

static void the_heap_map_shows_where_the_holes_are_and_a_pass_packing_them(void **state)
{
    struct client *client = start_without_defrag();
    const int dense = 30000;

    (void)state;
    for (int i = 0; i < dense; i++)
        client_send(client, "SET dense:%d \"x\"*300", i);
    read_replies(client, dense);
    fragment(client, 40000, 100);
    assert_reply(client, "MEMORY PURGE", "+OK");
    wait_until(map_agrees_with_bins(client, 10000));

    struct map_summary before = look(client, 10000);
    assert_in_range(before.sparse, before.used * 40 / 100, before.used * 55 / 100);
    assert_in_range(before.full, before.used * 40 / 100, before.used * 55 / 100);
    defragment(client);
    wait_until(map_agrees_with_bins(client, 10000));

    struct map_summary after = look(client, 10000);
    assert_in_range(after.cells, before.cells, before.cells + 64);
    assert_in_range(after.used, 1, before.used * 3 / 4);
    assert_in_range(after.full, after.used * 9 / 10, after.used);
}

static void the_heap_map_is_redrawn_while_everything_moves(void **state)
{
    struct client *client =
        client_connect(server_start(SNUG, ARGV("--active-defrag-move-all", "yes")));

    (void)state;
    for (int round = 0; round < 2; round++) {
        add_every_kind(client);
        wait_until(look(client, 100).live > 4 << 20);
        assert_reply(client, "FLUSHALL ASYNC", "+OK");
        wait_until(look(client, 100).live == 0);
    }
}

static const char *report(struct client *client)
{
    return client_call(client, "MEMORY DOCTOR")->text;
}

static void the_doctor_names_fragmentation_until_it_is_gone(void **state)
{
    struct client *client = start_without_defrag();

    (void)state;
    assert_null(strstr(report(client), "warning fragmentation"));
    fragment(client, 40000, 1000);
    assert_reply(client, "MEMORY PURGE", "+OK");
    assert_contains(report(client), "warning fragmentation");
    assert_contains(report(client), "CONFIG SET activedefrag yes");
    defragment(client);
    wait_until(!strstr(report(client), "warning fragmentation"));
}

static void the_doctor_gains_a_history(void **state)
{
    struct client *client = start_without_defrag();

    (void)state;
    assert_contains(report(client), "no history yet");
    wait_until(!strstr(report(client), "no history yet"));
}

static void the_doctor_finds_one_huge_key_among_many(void **state)
{
    struct client *client = start_without_defrag();

    (void)state;
    fragment(client, 40000, 100);
    for (int i = 0; i < 20; i++)
        assert_reply(client, test_format("SETRANGE large:%d 300000 x", i), "300001");
    assert_reply(client, "SETRANGE small 100000000 x", "100000001");
    assert_reply(client, "RENAME small \"huge\\x1b\"", "+OK");
    assert_reply(client, "SWAPDB 0 3", "+OK");
    assert_contains(report(client), "huge\\x1b holds about");
    assert_reply(client, "SWAPDB 0 3", "+OK");
    assert_reply(client, "DEL \"huge\\x1b\"", "1");
    assert_null(strstr(report(client), "huge\\x1b"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(usage_of_all_keys_and_the_overhead_add_up_to_used_memory),
        TEST(usage_does_not_count_as_a_use),
        TEST(bins_tell_what_a_pass_will_give_back),
        TEST(the_heap_map_adds_up_to_the_bins_for_every_kind_of_value),
        TEST(the_heap_map_shows_where_the_holes_are_and_a_pass_packing_them),
        TEST(the_heap_map_is_redrawn_while_everything_moves),
        TEST(the_doctor_names_fragmentation_until_it_is_gone),
        TEST(the_doctor_gains_a_history),
        TEST(the_doctor_finds_one_huge_key_among_many),
    };

    return RUN_TESTS(tests);
}
