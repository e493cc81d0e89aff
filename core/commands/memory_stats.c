#include "core/commands/memory_stats.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/footprint.h"

/* A map that counts its pairs as they are written. */
struct pairs {
    struct reply *reply;
    size_t mark;
    size_t count;
};

static struct pairs pairs_begin(struct reply *reply)
{
    return (struct pairs){.reply = reply, .mark = reply_mark(reply)};
}

/* Returns where to write the value. */
static struct reply *pairs_add(struct pairs *pairs, const char *name)
{
    pairs->count++;
    reply_text(pairs->reply, name);
    return pairs->reply;
}

static void pairs_end(const struct pairs *pairs)
{
    reply_open_at(pairs->reply, pairs->mark, REPLY_MAP, pairs->count);
}

static void add_count(struct pairs *pairs, const char *name, size_t count)
{
    reply_count(pairs_add(pairs, name), count);
}

static void add_percent(struct pairs *pairs, const char *name, size_t part, size_t whole)
{
    reply_double(pairs_add(pairs, name), 100 * footprint_ratio(part, whole));
}

static void add_excess(struct pairs *pairs, const char *ratio, const char *bytes, size_t outer,
                       size_t inner)
{
    reply_double(pairs_add(pairs, ratio), footprint_ratio(outer, inner));
    reply_integer(pairs_add(pairs, bytes), (int64_t)(outer - inner));
}

/* Deadlines have no table of their own. */
static void add_databases(struct pairs *stats, const struct server *server)
{
    for (int64_t i = 0; i < server->config.databases; i++) {
        char name[32];

        if (!server->spaces[i].table.count)
            continue;
        snprintf(name, sizeof name, "db.%" PRId64, i);

        struct pairs tables = pairs_begin(pairs_add(stats, name));
        add_count(&tables, "overhead.hashtable.main", server->spaces[i].table.bytes);
        add_count(&tables, "overhead.hashtable.expires", 0);
        pairs_end(&tables);
    }
}

static void add_allocator(struct pairs *stats, const struct footprint *memory)
{
    const struct heap_usage *allocator = &memory->allocator;

    add_count(stats, "allocator.allocated", allocator->allocated);
    add_count(stats, "allocator.active", allocator->active);
    add_count(stats, "allocator.resident", allocator->resident);
    add_count(stats, "allocator.muzzy", allocator->muzzy);
    add_excess(stats, "allocator-fragmentation.ratio", "allocator-fragmentation.bytes",
               allocator->active, allocator->allocated);
    add_excess(stats, "allocator-rss.ratio", "allocator-rss.bytes", allocator->resident,
               allocator->active);
    add_excess(stats, "rss-overhead.ratio", "rss-overhead.bytes", memory->resident,
               allocator->resident);
    add_excess(stats, "fragmentation", "fragmentation.bytes", memory->resident, memory->used);
}

void memory_stats(struct call *call)
{
    struct footprint memory = footprint_take(call->server);
    struct pairs stats = pairs_begin(call->reply);
    size_t keys = call->server->store.keys;

    add_count(&stats, "peak.allocated", memory.peak);
    add_count(&stats, "total.allocated", memory.used);
    add_count(&stats, "startup.allocated", memory.startup);
    add_count(&stats, "replication.backlog", memory.backlog);
    add_count(&stats, "clients.slaves", memory.replicas);
    add_count(&stats, "clients.normal", memory.clients);
    add_count(&stats, "cluster.links", 0);
    add_count(&stats, "aof.buffer", memory.aof);
    add_count(&stats, "lua.caches", memory.scripts);
    add_count(&stats, "functions.caches", 0);
    add_count(&stats, "script.VMs", memory.script_vm);
    add_databases(&stats, call->server);
    add_count(&stats, "overhead.db.hashtable.lut", memory.tables);
    add_count(&stats, "overhead.db.hashtable.rehashing", 0);
    add_count(&stats, "overhead.total", memory.used - memory.dataset);
    add_count(&stats, "db.dict.rehashing.count", 0);
    add_count(&stats, "keys.count", keys);
    add_count(&stats, "keys.bytes-per-key", keys ? footprint_net(&memory) / keys : 0);
    add_count(&stats, "dataset.bytes", memory.dataset);
    add_percent(&stats, "dataset.percentage", memory.dataset, footprint_net(&memory));
    add_percent(&stats, "peak.percentage", memory.used, memory.peak);
    add_allocator(&stats, &memory);
    pairs_end(&stats);
}

void memory_bins(struct call *call)
{
    const struct heap *heap = call->server->heap;
    size_t mark = reply_mark(call->reply);
    size_t count = 0;

    ctl_refresh_stats();
    for (unsigned i = 0; i < heap->classes.count; i++) {
        struct class_usage usage = heap_class_usage(heap, i);
        struct pairs bin = pairs_begin(call->reply);

        if (!usage.slabs)
            continue;
        add_count(&bin, "size", heap->classes.list[i].size);
        add_count(&bin, "regions", heap->classes.list[i].regions);
        add_count(&bin, "slabs", usage.slabs);
        add_count(&bin, "live", usage.live);
        add_count(&bin, "waste", usage.waste);
        add_count(&bin, "reclaimable", usage.reclaimable);
        pairs_end(&bin);
        count++;
    }
    reply_open_at(call->reply, mark, REPLY_ARRAY, count);
}

/* Folds `group` cells into one. */
static void reply_cells(struct reply *reply, const struct picture *picture, size_t group, bool live)
{
    size_t sum = 0;

    reply_array(reply, (picture->count + group - 1) / group);
    for (size_t i = 0; i < picture->count; i++) {
        sum += live ? picture->cells[i].live : picture->cells[i].slabs;
        if ((i + 1) % group == 0 || i + 1 == picture->count) {
            reply_count(reply, sum);
            sum = 0;
        }
    }
}

void memory_heapmap(struct call *call)
{
    int64_t cells = 256, age_ms;

    if (call->argc > 3) {
        call_fail_syntax(call);
        return;
    }
    if ((call->argc == 3 &&
         !call_integer_in(call, call->argv[2], 1, INT64_MAX,
                          "ERR the number of cells must be a positive integer", &cells)) ||
        !memory_can_see_slabs(call))
        return;

    const struct picture *picture = heapmap_ask(call->server, &age_ms);
    if (!picture) {
        call_fail_memory(call);
        return;
    }

    size_t group = picture->count ? (picture->count - 1) / (size_t)cells + 1 : 1;
    struct pairs map = pairs_begin(call->reply);
    reply_integer(pairs_add(&map, "age-ms"), age_ms);
    add_count(&map, "cell-bytes", picture->cell_bytes * group);
    reply_cells(pairs_add(&map, "slabs"), picture, group, false);
    reply_cells(pairs_add(&map, "live"), picture, group, true);
    pairs_end(&map);
}
