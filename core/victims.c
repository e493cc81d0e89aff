#include "core/victims.h"

#include "core/server.h"
#include "core/store/sample.h"

/* With fewer, going through the table in order would empty each stretch of it in turn. */
enum {
    FEWEST_SAMPLES_IN_ORDER = 3
};

static int64_t score_of(const struct server *server, const struct entry *entry)
{
    if (server->policy->order == ORDER_DEADLINE)
        return -entry_deadline(entry);
    if (server->usage.measure == USAGE_FREQUENCY)
        return -usage_frequency(entry, &server->usage, server_steady_ms(server));
    return usage_idle_seconds(entry, server_steady_ms(server)) - server_steady_ms(server) / 1000;
}

/* Each database as likely as it has keys to offer. NULL if none has any. */
static struct keyspace *choose_space(struct server *server)
{
    bool volatile_only = server->policy->volatile_only;
    struct keyspace *space = server->spaces;
    size_t total = volatile_only ? 0 : server->store.keys;

    for (int64_t i = 0; volatile_only && i < server->config.databases; i++)
        total += space[i].deadlines;
    if (!total)
        return NULL;
    for (size_t rank = random_below(&server->store.random, total);
         rank >= sample_population(space, volatile_only); space++)
        rank -= sample_population(space, volatile_only);
    return space;
}

static size_t take_sample(struct server *server, struct keyspace *space, struct entry **entries,
                          size_t wanted)
{
    uint64_t anywhere = random_next(&server->store.random) << 16 |
                        random_below(&server->store.random, SEGMENT_FULL_SIZE);
    bool in_order = wanted >= FEWEST_SAMPLES_IN_ORDER;

    return sample_entries(space, server->policy->volatile_only,
                          in_order ? &space->sample_position : &anywhere, entries, wanted);
}

static void offer(struct victims *victims, struct candidate candidate)
{
    struct candidate *pool = victims->pool;
    size_t place = 0;

    for (size_t i = 0; i < victims->count; i++) {
        if (pool[i].hash == candidate.hash && pool[i].space == candidate.space &&
            pool[i].score == candidate.score)
            return;
        place += pool[i].score < candidate.score;
    }
    if (victims->count < POOL_SIZE)
        memmove(&pool[place + 1], &pool[place], (victims->count++ - place) * sizeof *pool);
    else
        memmove(&pool[0], &pool[1], --place * sizeof *pool);
    pool[place] = candidate;
}

static void refill(struct server *server, struct keyspace *space)
{
    struct victims *victims = &server->victims;
    struct entry *entries[SAMPLE_LIMIT];
    size_t count = take_sample(server, space, entries, (size_t)server->config.maxmemory_samples);

    for (size_t i = 0; i < count; i++) {
        int64_t score = score_of(server, entries[i]);

        if (victims->count < POOL_SIZE || score > victims->pool[0].score)
            offer(victims, (struct candidate){
                               score, store_hash(&server->store, entry_name(entries[i])), space});
    }
}

static struct key best_in_pool(struct server *server)
{
    struct victims *victims = &server->victims;

    while (victims->count) {
        const struct candidate *best = &victims->pool[--victims->count];
        struct key key = sample_find(best->space, best->hash);

        if (key.entry && score_of(server, key.entry) >= best->score &&
            !(server->policy->volatile_only && key_deadline(&key) == NO_DEADLINE))
            return key;
    }
    return (struct key){0};
}

/* One of the next few in the table's order, which is as random as any, and already in the cache. */
static struct key any_key(struct server *server, struct keyspace *space)
{
    enum {
        AMONG = 8
    };
    struct entry *entries[AMONG];
    size_t count = take_sample(server, space, entries, AMONG);

    return keyspace_find(space, entry_name(entries[random_below(&server->store.random, count)]));
}

/* The pool may be empty or stale, and then a small database's sample would have no rival. */
static void refill_from_largest(struct server *server, const struct keyspace *sampled)
{
    bool volatile_only = server->policy->volatile_only;
    struct keyspace *largest = server->spaces;

    if (sampled->table.count == server->store.keys)
        return;
    for (int64_t i = 1; i < server->config.databases; i++)
        if (sample_population(&server->spaces[i], volatile_only) >
            sample_population(largest, volatile_only))
            largest = &server->spaces[i];
    if (largest != sampled)
        refill(server, largest);
}

struct key victims_choose(struct server *server)
{
    struct key key = {0};

    for (struct keyspace *space;
         !key.entry && server->policy->order != ORDER_NONE && (space = choose_space(server));) {
        if (server->policy->order == ORDER_RANDOM)
            return any_key(server, space);
        refill(server, space);
        refill_from_largest(server, space);
        key = best_in_pool(server);
    }
    return key;
}
