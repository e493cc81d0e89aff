/* A heap that counts every allocation at its size class, and can be defragmented.
 *
 * It has two arenas. *Movable* objects are the data: the owner must be able to show the engine the
 * one pointer to each of them (see defrag/mover.h), because a single object that cannot move pins
 * its slab for good. Everything else is *pinned*, and lives apart.
 *
 * Frees are sized: pass the size that was asked for, or any other of the same class. Addresses are
 * multiples of 16 and below 2^48. A heap belongs to one thread. */
#pragma once

#include "defrag/plan.h"
#include "defrag/worker.h"

/* For whoever keeps the `frees` of its last look, and must look again whatever they are. */
#define HEAP_UNCHECKED UINT64_MAX

struct heap {
    size_t movable_bytes;
    size_t pinned_bytes;
    size_t doomed_bytes;  /* see heap_create_proxy(); a new pass waits for them */
    size_t objects;       /* movable ones */
    uint64_t frees;       /* of any kind, ever: while it stands still, no waste appears */
    size_t used_at_probe; /* see heap_has_room() */
    size_t live[CLASS_COUNT_LIMIT];

    struct arena movable;
    struct arena pinned;
    int cache; /* for movable objects: `own_cache`, or none while the worker has that */
    int own_cache;
    int drain; /* takes what a pass frees; nothing allocates from it */

    struct worker worker;
    bool tidying;
    int64_t tidy_cpu_ns; /* of all tidying that has ended */

    bool can_defrag;
    struct classes classes;
    struct plan plan;
};

/* NULL if memory ran out, or jemalloc lacks what we need. */
struct heap *heap_create(void);
/* Frees whatever is left in it. */
void heap_destroy(struct heap *heap);

/* The bytes that an allocation of `size` takes, all of which its owner may use. */
size_t heap_class_size(const struct heap *heap, size_t size);

static inline size_t heap_used(const struct heap *heap)
{
    return heap->movable_bytes + heap->pinned_bytes;
}

/* On failure these return NULL and change nothing. Within one class, resizing is free. */
void *heap_alloc(struct heap *heap, size_t size);
void *heap_resize(struct heap *heap, void *object, size_t old_size, size_t size);
void heap_free(struct heap *heap, void *object, size_t size);

/* The same for pinned memory. Here NULL is an object of size 0. */
void *heap_alloc_pinned(struct heap *heap, size_t size);
void *heap_resize_pinned(struct heap *heap, void *object, size_t old_size, size_t size);
void heap_free_pinned(struct heap *heap, void *object, size_t size);

/* For work that takes many allocations and cannot be undone half way: whether about `size` bytes
 * more are to be had, with a few megabytes to spare. The system is asked only about a large size,
 * or when use has moved by HEAP_PROBE_STEP, so a loop may ask at every turn. */
enum {
    HEAP_PROBE_STEP = 1 << 20
};

bool heap_probe(struct heap *heap, const struct arena *arena, size_t size);

static inline bool heap_has_room(struct heap *heap, const struct arena *arena, size_t size)
{
    size_t moved = heap_used(heap) + size - heap->used_at_probe + HEAP_PROBE_STEP;

    return (size < HEAP_PROBE_STEP && moved < 2 * (size_t)HEAP_PROBE_STEP) ||
           heap_probe(heap, arena, size);
}

/* Another thread can free this heap's objects through a *proxy*, which has no cache and no plan,
 * and counts its frees apart. Once that thread is done for the moment, the heap absorbs the counts.
 * Objects on their way to it must be out of the walk's reach, and counted in `doomed_bytes`. */
struct heap *heap_create_proxy(const struct heap *heap);
void heap_absorb(struct heap *heap, struct heap *proxy);
void heap_destroy_proxy(struct heap *proxy);

/* Emptying the caches takes up to a millisecond, and a purge far longer. Neither can be sliced, so
 * the worker does them, and the heap does without its caches until heap_tidied() returns true. */
enum heap_chore {
    HEAP_FLUSH,
    HEAP_FLUSH_AND_PURGE,
};

void heap_tidy(struct heap *heap, enum heap_chore chore);
bool heap_tidied(struct heap *heap);
/* Waits for the end of the tidying, if there is any. */
void heap_await_tidy(struct heap *heap);
