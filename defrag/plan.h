/* Which slabs a pass keeps, and the holes that it holds in them.
 *
 * A class with `live` objects needs ceil(live / regions) slabs. Its full slabs are keepers already.
 * For the rest we allocate: jemalloc offers the holes of its oldest open slab first, and we hold
 * them until there are keepers enough. Every other slab of the class is a victim. The keepers are
 * thus the oldest slabs, and the victims lie together, which makes them cheap to purge.
 *
 * One straggler pins a slab, so while a plan stands it serves all allocations and frees of its
 * classes: nothing new lands in a victim, and no hole of a keeper goes back to jemalloc. */
#pragma once

#include "defrag/census.h"
#include "defrag/pile.h"

struct class_plan {
    bool steered;
    struct pile holes;
    size_t slabs_before;
    size_t keepers;
    /* The open slabs that jemalloc has yet to offer. Exact at first, estimates under writes. */
    size_t open_slabs;
    size_t open_objects;
};

struct plan {
    const struct classes *classes;
    const struct arena *arena;
    const size_t *live;                /* objects in each class, kept up by the heap */
    unsigned choosing;                 /* the class whose keepers are being chosen */
    struct pile plugs;                 /* holes taken out of victims */
    size_t batches[CLASS_COUNT_LIMIT]; /* regions that an empty cache takes at a time */
    struct class_plan by_class[CLASS_COUNT_LIMIT];
    struct census census;
};

/* False if this jemalloc cannot be defragmented. `plan` must be zeroed, and the arena new. */
bool plan_open(struct plan *plan, const struct classes *classes, const struct arena *arena,
               const size_t *live, int cache);

/* Starts steering each class that can give back a slab, and returns the bytes of those slabs.
 * No cache may hold a region of the arena. */
size_t plan_begin(struct plan *plan);

/* Each does a few microseconds of work, and returns false once there is none left. Releasing stops
 * the steering. Holes come through `cache`, and go back through `drain`. */
bool plan_choose_step(struct plan *plan, int cache, int drain);
bool plan_release_step(struct plan *plan, int drain);

/* For a steered class. The allocation is always in a keeper, and NULL only if memory ran out. */
void *plan_alloc(struct plan *plan, unsigned class);
void plan_free(struct plan *plan, unsigned class, void *object, int cache);

/* Decides the fate of the unseen slabs of up to CENSUS_BATCH live objects. */
void plan_survey(struct plan *plan, const void **objects, size_t count);

size_t plan_held_holes(const struct plan *plan);
size_t plan_held_bytes(const struct plan *plan);

/* Bytes of the slabs that its classes have lost since plan_begin(), by the latest statistics. */
size_t plan_reclaimed(const struct plan *plan);
