/* Keeps a picture of the heap fresh for as long as somebody asks for it.
 *
 * A census runs in slices, at the defrag engine's highest effort, so that it shows nearly one
 * moment. Then it rests for long enough to have cost 0.2% of the CPU, and until the heap has
 * changed. Once the data has shrunk, or grown much, it cuts that rest short, from savings that keep
 * it to 0.4% in the long run. During a pass it is paid from the pass's budget and may take a fifth
 * of that, so the pass can be watched.
 */
#pragma once

#include "core/store/tour.h"
#include "defrag/chart.h"

struct heapmap {
    struct chart *chart; /* NULL while nobody watches */
    struct tour tour;
    /* Monotonic times. */
    int64_t due;
    int64_t asked;
    int64_t current; /* when the heap was last as the picture shows it, or NEVER */
    int64_t began;   /* the census under way, or NEVER */
    int64_t rested;
    int64_t solvent;     /* when all censuses so far will have cost 0.4% */
    int64_t pass_cpu_ns; /* that has shortened the rest already */

    size_t bytes;   /* of the data, when the last census began */
    bool outdated;  /* since the last census began */
    uint64_t state; /* these two as they were last seen */
    int64_t tidy_cpu_ns;
    unsigned flushes_awaited;
};

struct server;

void heapmap_init(struct heapmap *map);
/* Also what happens ten seconds after the last request. */
void heapmap_stop(struct heapmap *map);

/* Returns the latest picture, or NULL if memory ran out. The heap must be able to defragment.
 * `age_ms` is -1 until there is a picture; a small heap has one at once. */
const struct picture *heapmap_ask(struct server *server, int64_t *age_ms);

/* Does one slice at most. */
void heapmap_run(struct server *server);
