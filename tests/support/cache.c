#include "tests/support/cache.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tests/support/grammar.h"

enum {
    USUAL_KEY_BYTES = 1500,
    MEMBER_SIZE = 1024,
    MOMENT_MS = 300,
    HOUR_MS = 3600 * 1000,
};

/* A script writes the key in one step, and says whether it was there. */
#define WRITER                                                                                     \
    "local key, command, stem, count, deadline = KEYS[1], unpack(ARGV) "                           \
    "local was = redis.call('del', key) "                                                          \
    "for i = 1, tonumber(count) do "                                                               \
    "  local member = string.format('%%03d', i) .. stem "                                          \
    "  if command == 'hset' or command == 'zadd' then redis.call(command, key, i, member) "        \
    "  else redis.call(command, key, member) end "                                                 \
    "end "                                                                                         \
    "redis.call('pexpireat', key, deadline) "                                                      \
    "return was"

static const struct type {
    const char *write, *read, *read_arguments;
    bool ordered;
} types[] = {
    {"set", "MGET", "", true},       {"rpush", "LRANGE", "0 -1", true},
    {"sadd", "SMEMBERS", "", false}, {"zadd", "ZRANGE", "0 -1", true},
    {"hset", "HVALS", "", false},
};

struct item {
    size_t version;
    size_t count; /* of members, or 0 if it is absent */
    int width;
    long long deadline;
};

struct cache {
    struct client *client;
    struct grammar random;
    struct item *items;
    size_t item_count;
    size_t writes;
    long long hits, losses;
    const char *sha;
};

static long long unix_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

static size_t pick(struct cache *cache, size_t limit)
{
    return grammar_pick(&cache->random, limit);
}

static void judge_presence(struct cache *cache, size_t key, bool present, long long asked_at)
{
    struct item *item = &cache->items[key];

    if (present && (!item->count || item->deadline < asked_at))
        test_fail("cache:%zu is there, though it %s", key, item->count ? "has expired" : "was not");
    cache->losses += !present && item->count && item->deadline > unix_ms();
    if (!present)
        item->count = 0;
}

static void read_key(struct cache *cache, size_t key)
{
    const struct type *type = &types[key % COUNT_OF(types)];
    const struct item *item = &cache->items[key];
    long long asked_at = unix_ms();
    struct reply *reply =
        client_call(cache->client, "%s cache:%zu %s", type->read, key, type->read_arguments);

    assert_int_equal(reply->type, REPLY_ARRAY);
    judge_presence(cache, key, reply->count && reply->elements->type == REPLY_BULK, asked_at);
    if (!item->count)
        return;
    assert_int_equal(reply->count, item->count);
    if (!type->ordered)
        reply_sort(reply, 1);
    for (size_t i = 0; i < item->count; i++) {
        char member[MEMBER_SIZE];

        snprintf(member, sizeof member, "%03zu:%0*zu", i + 1, item->width, item->version);
        assert_string_equal(reply->elements[i].text, member);
    }
    cache->hits++;
}

static void write_key(struct cache *cache, size_t key, unsigned era)
{
    const struct type *type = &types[key % COUNT_OF(types)];
    long long asked_at = unix_ms();
    struct item item = {
        .version = ++cache->writes,
        .count = type == types ? 1 : 1 + pick(cache, pick(cache, 50) ? 10 : 200),
        .width = (int)((era * 131 + 300) % 500 + pick(cache, 60)),
        .deadline = asked_at + (pick(cache, 5) ? HOUR_MS : (long long)pick(cache, MOMENT_MS)),
    };
    const struct reply *reply =
        client_call(cache->client, "EVALSHA %s 1 cache:%zu %s :%0*zu %zu %lld", cache->sha, key,
                    type->write, item.width, item.version, item.count, item.deadline);

    if (reply->type != REPLY_INTEGER)
        test_fail("writing cache:%zu: %s", key, reply->text);
    judge_presence(cache, key, reply->integer, asked_at);
    cache->items[key] = item;
}

static void delete_key(struct cache *cache, size_t key)
{
    long long asked_at = unix_ms();
    const struct reply *reply =
        client_call(cache->client, "%s cache:%zu", key % 2 ? "DEL" : "UNLINK", key);

    judge_presence(cache, key, reply->integer, asked_at);
    cache->items[key].count = 0;
}

void cache_step(struct cache *cache, unsigned era)
{
    size_t key = pick(cache, cache->item_count);
    size_t choice = pick(cache, 10);

    if (choice < 6)
        write_key(cache, key, era);
    else if (choice < 9)
        read_key(cache, key);
    else
        delete_key(cache, key);
}

void cache_settle(struct cache *cache)
{
    long long soon = unix_ms() + MOMENT_MS;

    wait_until(unix_ms() > soon);
    for (size_t key = 0; key < cache->item_count; key++)
        if (cache->items[key].deadline && cache->items[key].deadline <= soon)
            read_key(cache, key);
}

void cache_forget(struct cache *cache)
{
    memset(cache->items, 0, cache->item_count * sizeof *cache->items);
    cache->sha = test_format("%s", client_call(cache->client, "SCRIPT LOAD \"" WRITER "\"")->text);
}

struct cache *cache_begin(struct client *client, size_t bytes, unsigned seed)
{
    struct cache *cache = test_alloc(sizeof *cache);

    *cache =
        (struct cache){client, grammar_make(NULL, 0, seed), .item_count = bytes / USUAL_KEY_BYTES};
    cache->items = test_alloc(cache->item_count * sizeof *cache->items);
    cache_forget(cache);
    return cache;
}

long long cache_hits(const struct cache *cache)
{
    return cache->hits;
}

long long cache_losses(const struct cache *cache)
{
    return cache->losses;
}
