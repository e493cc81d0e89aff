#include "core/heapmap.h"

#include "core/server.h"

#define WATCH_PERIOD (10 * SECOND)
#define LOOK_PERIOD (100 * MILLISECOND)
#define SHORTEST_REST (400 * MILLISECOND)
#define CREDIT (60 * SECOND) /* of the allowance for haste, that can be saved up */

enum {
    REST_FACTOR = 500,  /* times the CPU time */
    HASTE_FACTOR = 250, /* likewise, over all censuses */
    PASS_SHARE = 5,     /* of which a census may take one part */
};

void heapmap_init(struct heapmap *map)
{
    *map = (struct heapmap){.due = NEVER, .current = NEVER, .began = NEVER};
}

void heapmap_stop(struct heapmap *map)
{
    int64_t solvent = map->solvent;

    if (map->chart)
        chart_destroy(map->chart);
    heapmap_init(map);
    map->solvent = solvent;
}

/* After the objects have changed, the next flush of jemalloc's caches may still free slabs. So may
 * the one after, if the first was under way. */
static void look_for_changes(struct server *server)
{
    struct heapmap *map = &server->heapmap;
    const struct heap *heap = server->heap;
    uint64_t state = heap->movable_bytes + server->changes + server->defrag.pass.mover.moves +
                     server->defrag.stats.passes;

    if (state != map->state) {
        map->flushes_awaited = 2;
        map->outdated = true;
    } else if (map->flushes_awaited && heap->tidy_cpu_ns != map->tidy_cpu_ns) {
        map->flushes_awaited--;
        map->outdated = true;
    }
    map->state = state;
    map->tidy_cpu_ns = heap->tidy_cpu_ns;
}

static void begin_census(struct server *server)
{
    struct heapmap *map = &server->heapmap;

    map->began = map->rested = server->now;
    map->pass_cpu_ns = server->defrag.stats.cpu_ns;
    map->outdated = false;
    map->bytes = server->heap->movable_bytes;
    if (map->solvent < server->now - CREDIT)
        map->solvent = server->now - CREDIT;
}

static void run_slice(struct server *server)
{
    struct heapmap *map = &server->heapmap;
    struct defrag *engine = &server->defrag;
    int64_t cpu = -clock_ns(CLOCK_THREAD_CPUTIME_ID);
    int64_t now = clock_ns(CLOCK_MONOTONIC);

    bool ended = chart_advance(map->chart, now + engine->options.slice_us * MICROSECOND * 3 / 4);
    cpu += clock_ns(CLOCK_THREAD_CPUTIME_ID);
    map->rested += cpu * REST_FACTOR;
    map->solvent += cpu * HASTE_FACTOR;
    map->due = now + cpu * 100 / defrag_lend_budget(engine, now, cpu);
    if (ended) {
        map->due += SHORTEST_REST;
        map->current = map->began;
        map->began = NEVER;
    }
}

/* Savings are kept for holes appearing, which is what there is to see. Growth only adds full slabs.
 */
static bool is_reshaped(const struct server *server)
{
    size_t now = server->heap->movable_bytes, drawn = server->heapmap.bytes;

    return now < drawn - drawn / 25 || now > drawn + drawn / 2;
}

static bool is_census_wanted(struct server *server)
{
    struct heapmap *map = &server->heapmap;
    int64_t earned = (server->defrag.stats.cpu_ns - map->pass_cpu_ns) / (PASS_SHARE - 1);

    if (earned > 0) {
        map->rested -= earned * REST_FACTOR;
        map->solvent -= earned * HASTE_FACTOR;
    }
    map->pass_cpu_ns = server->defrag.stats.cpu_ns;
    return map->outdated &&
           (server->now >= map->rested || (server->now >= map->solvent && is_reshaped(server)));
}

void heapmap_run(struct server *server)
{
    struct heapmap *map = &server->heapmap;

    map->due = server->now + LOOK_PERIOD;
    if (server->now > map->asked + WATCH_PERIOD) {
        heapmap_stop(map);
        return;
    }
    /* The walk stores slots back, which would copy pages that are shared with a child. */
    if (child_lives(&server->child))
        return;
    look_for_changes(server);
    if (map->began == NEVER && is_census_wanted(server))
        begin_census(server);
    if (map->began != NEVER)
        run_slice(server);
}

const struct picture *heapmap_ask(struct server *server, int64_t *age_ms)
{
    struct heapmap *map = &server->heapmap;

    map->asked = server->now;
    look_for_changes(server);
    if (!map->chart) {
        size_t databases = (size_t)server->config.databases;

        map->chart =
            chart_create(server->heap, tour_init(&map->tour, server->spaces, databases), clock_ns);
        if (!map->chart)
            return NULL;
        begin_census(server);
        heapmap_run(server);
    }
    if (map->began == NEVER && !map->outdated)
        map->current = server->now;
    *age_ms = map->current == NEVER ? -1 : (server->now - map->current) / MILLISECOND;
    return chart_picture(map->chart);
}
