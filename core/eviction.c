#include "core/eviction.h"

#include <math.h>

#include "core/changes.h"
#include "core/server.h"
#include "defrag/probe.h"

enum {
    UNLIMITED = 100, /* tenacity */
    STEPS_PER_CLOCK = 16,
    /* Between two slices, so that clients get a share however many there are. */
    GAP = 200 * MICROSECOND,
};

enum outcome {
    ROOM_MADE,
    OUT_OF_TIME,
    OUT_OF_KEYS,
};

/* Redis's scale: half a millisecond at 10, and from there 15% more a step. */
static int64_t time_limit(int64_t tenacity)
{
    if (tenacity <= 10)
        return tenacity * 50 * MICROSECOND;
    return tenacity < UNLIMITED ? (int64_t)(500 * MICROSECOND * pow(1.15, (double)tenacity - 10))
                                : NEVER;
}

static bool evict_one(struct server *server)
{
    struct key key = victims_choose(server);
    struct buffer name;
    char scratch[256];

    if (!key.entry)
        return false;
    key_note_size(&key);
    key_own_name(&key, &name, scratch, sizeof scratch);
    server->stats.evicted.keys++;
    propagate_removal(server, &key, server->config.lazyfree.eviction);
    changes_remove(server, &key, server->config.lazyfree.eviction, EVENT_EVICTED, "evicted");
    buffer_free(&name);
    return true;
}

static enum outcome evict_down_to(struct server *server, size_t level, int64_t tenacity)
{
    int64_t began = 0; /* most attempts end before the clock is worth reading */
    enum outcome outcome = ROOM_MADE;

    PROBE(eviction_begin);
    for (unsigned steps = 1; outcome == ROOM_MADE && server_data_memory(server) > level; steps++) {
        bool expired = expiry_step(server);

        if (!expired && !evict_one(server)) {
            outcome = OUT_OF_KEYS;
        } else if (expired || steps % STEPS_PER_CLOCK == 0) {
            int64_t now = clock_ns(CLOCK_MONOTONIC);

            began = began ? began : now;
            if (now - began >= time_limit(tenacity))
                outcome = OUT_OF_TIME;
        }
    }
    PROBE(eviction_end);
    if (began)
        latency_note(server, LATENCY_EVICTION, clock_ns(CLOCK_MONOTONIC) - began);
    stopwatch_read(&server->stopwatch);
    return outcome;
}

/* How much a flush will free is known only when it is done, so until then no key pays for it. */
static bool is_over(const struct server *server)
{
    return server->config.maxmemory &&
           server_data_memory(server) > (size_t)server->config.maxmemory &&
           !server_keeps_keys(server) && !server->reaper.pending_tables && !server->loading.active;
}

static void note_spell(struct server *server)
{
    struct eviction *eviction = &server->eviction;

    if (is_over(server)) {
        eviction->over_from = earlier(eviction->over_from, server->now);
        return;
    }
    if (eviction->over_from != NEVER)
        server->stats.evicted.over_ns += server->now - eviction->over_from;
    *eviction = (struct eviction){.due = NEVER, .over_from = NEVER};
}

static enum outcome attempt(struct server *server)
{
    struct eviction *eviction = &server->eviction;
    const struct config *config = &server->config;
    enum outcome outcome =
        evict_down_to(server, (size_t)config->maxmemory, config->maxmemory_eviction_tenacity);

    if (outcome != OUT_OF_TIME)
        eviction->level = 0;
    else if (!eviction->level || server_data_memory(server) < eviction->level)
        eviction->level = server_data_memory(server);
    eviction->due = outcome == OUT_OF_TIME ? clock_ns(CLOCK_MONOTONIC) + GAP : NEVER;
    note_spell(server);
    return outcome;
}

bool eviction_make_room(struct server *server, bool adding)
{
    size_t level = server->eviction.level;

    if (!is_over(server)) {
        note_spell(server);
        return true;
    }
    if (level && !adding)
        return true;

    enum outcome outcome = level ? evict_down_to(server, level, UNLIMITED) : attempt(server);
    /* While eviction is still going on, the command need not wait for its end. */
    return !adding ||
           (outcome != OUT_OF_KEYS && (!is_over(server) || server->policy->order != ORDER_NONE));
}

void eviction_run(struct server *server)
{
    if (is_over(server))
        attempt(server);
    else
        note_spell(server);
}

void eviction_configure(struct server *server)
{
#define ROW(name, order, measure, volatile_only) {name, order, measure, volatile_only},
    static const struct policy policies[] = {FOR_EACH_POLICY(ROW)};
    const struct config *config = &server->config;

    /* One policy's scores mean nothing to another. */
    if (server->policy != &policies[config->maxmemory_policy])
        server->victims.count = 0;
    server->policy = &policies[config->maxmemory_policy];
    server->usage = (struct usage_rules){server->policy->measure, config->lfu_log_factor,
                                         config->lfu_decay_time};
    server->eviction.level = 0;
    note_spell(server);
    server->eviction.due = is_over(server) ? server->now : NEVER;
}
