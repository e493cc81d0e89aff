#include "core/pressure.h"

#include "core/base/process.h"
#include "core/server.h"
#include "defrag/usage.h"

/* Writes at 100 MB/s add 2 MB between two looks. */
#define BUSY_PERIOD (20 * MILLISECOND)
#define CGROUP_PERIOD (10 * SECOND)

void pressure_init(struct pressure *pressure)
{
    *pressure = (struct pressure){.empty_resident = process_resident_bytes()};
}

/* The lowest limit that the RSS is too near to, or 0. */
static size_t limit_reached(const struct server *server)
{
    const struct pressure *pressure = &server->pressure;
    size_t maxmemory = (size_t)server->config.maxmemory;
    size_t slack = maxmemory / 100 * (size_t)server->config.active_defrag_rss_slack;
    size_t resident = process_resident_bytes();

    if (maxmemory && resident > pressure->empty_resident + maxmemory + slack)
        return maxmemory;
    return resident > pressure->cgroup_limit / 10 * 9 ? pressure->cgroup_limit : 0;
}

static void relieve(struct server *server, size_t limit)
{
    size_t dirty = heap_usage(server->heap).dirty;
    size_t reclaimable = heap_reclaimable(server->heap);

    if (dirty + reclaimable > limit / 100)
        defrag_press(&server->defrag, reclaimable > limit / 200);
}

void pressure_run(struct server *server)
{
    struct pressure *pressure = &server->pressure;

    if (server->now < pressure->due)
        return;
    /* Without frees there is no new waste, and the next tick is soon enough. */
    pressure->due = server->tick_due;
    if (!server->config.active_defrag_rss_slack || pressure->checked_frees == server->heap->frees)
        return;
    if (server->now >= pressure->cgroup_due) {
        pressure->cgroup_due = server->now + CGROUP_PERIOD;
        pressure->cgroup_limit = process_memory_limit("");
    }
    if (!server->config.maxmemory && !pressure->cgroup_limit)
        return;
    pressure->due = server->now + BUSY_PERIOD;
    if (defrag_effort(&server->defrag) && server->defrag.urgent)
        return;

    size_t limit = limit_reached(server);
    pressure->checked_frees = server->heap->frees;
    if (limit)
        relieve(server, limit);
}
