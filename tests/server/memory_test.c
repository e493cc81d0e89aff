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
static void fragment(struct client *client, int keys)
{
    for (int i = 0; i < keys; i++)
        client_send(client, "SET thin:%d \"x\"*%d", i, i % 8 < 4 ? 100 : 300);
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
    fragment(client, 40000);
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(usage_of_all_keys_and_the_overhead_add_up_to_used_memory),
        TEST(usage_does_not_count_as_a_use),
        TEST(bins_tell_what_a_pass_will_give_back),
    };

    return RUN_TESTS(tests);
}
