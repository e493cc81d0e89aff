#include "tui/watch/rota.h"

#include "doctor/clock.h"
#include "doctor/collect/collect.h"

/* A sign has moved if it differs by both of these. */
#define MOVED_BYTES (1024.0 * 1024)
#define MOVED_SHARE 0.03

static double slab_gaps(const double *f)
{
    return f[F_ACTIVE] - f[F_ALLOCATED];
}

static double overhead(const double *f)
{
    return f[F_OVERHEAD];
}

static double client_bytes(const double *f)
{
    return f[F_CLIENT_BYTES];
}

static const struct chore {
    unsigned sources;
    double period, shortest;         /* seconds; in proportion less for intervals under one */
    double (*sign)(const double *f); /* bytes in INFO that follow the source; or NULL */
} chores[CHORES] = {
    {FROM(BINS), 10, 0, slab_gaps},
    {FROM(STATS), 10, 0, overhead},
    {FROM(CLIENTS), 30, 5, client_bytes},
    {FROM(CONFIG), 5, 0, NULL},
    {FROM(PROCESS) | COLLECT_PAGES, 120, 0, NULL},
};

static bool has_moved(const struct chore *chore, const struct turn *turn, const double *f)
{
    return chore->sign &&
           fabs(chore->sign(f) - turn->sign) > fmax(MOVED_BYTES, MOVED_SHARE * turn->sign);
}

static bool includes(unsigned sources, const struct chore *chore)
{
    return (sources & chore->sources) == chore->sources;
}

bool rota_collect(struct rota *rota, struct link *link, unsigned sources, double interval,
                  struct snapshot *snapshot, struct error *error)
{
    double now = clock_seconds(clock_now());
    unsigned moved = 0;

    for (size_t i = 0; i < CHORES; i++)
        if (!rota->turns[i].taken ||
            now - rota->turns[i].time >= chores[i].period * fmin(interval, 1))
            sources |= chores[i].sources;
    if (!collect(link, sources, snapshot, error))
        return false;

    for (size_t i = 0; i < CHORES; i++)
        if (!includes(sources, &chores[i]) && now - rota->turns[i].time >= chores[i].shortest &&
            snapshot->sources & chores[i].sources &&
            has_moved(&chores[i], &rota->turns[i], snapshot->figures))
            moved |= chores[i].sources;
    if (moved && !collect(link, moved, snapshot, error))
        return false;

    for (size_t i = 0; i < CHORES; i++)
        if (includes(sources | moved, &chores[i]))
            rota->turns[i] =
                (struct turn){true, now, chores[i].sign ? chores[i].sign(snapshot->figures) : 0};
    return true;
}
