/* libsnugdefrag: a heap whose resident memory follows its data.
 *
 * Allocate long-lived objects here, and write one function that walks the pointers to them. The
 * library then moves objects out of sparse pages, updates those pointers, and gives the pages back
 * to the kernel.
 *
 * A *slot* is where the only pointer to an object is kept: an aligned 8-byte word that holds what
 * snug_alloc() returned, or NULL. Its top 16 and low 4 bits may hold tags, which survive a move.
 * Objects are moved with memcpy(), so none may point into itself.
 *
 * Objects move only inside snug_tick() and snug_defrag(). A heap is for one thread at a time, and
 * not for a forked child. */
#ifndef SNUGDEFRAG_H
#define SNUGDEFRAG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct snug_heap;
struct snug_mover;

/* One step of a walk: shows some slots to snug_visit(), notes in `*cursor` where to go on, and
 * returns whether any are left. `*cursor` is 0 when a walk starts, and otherwise the owner's.
 *
 * A step makes no other call on the heap. Between steps the owner may change anything. An object
 * that a walk misses is not harmed; it only keeps its pages resident. */
typedef bool snug_walk(void *owner, struct snug_mover *mover, size_t *cursor);

/* Moves what must move among `count` adjacent slots, and returns how many it has dealt with. If
 * that is fewer, time is up: the step should return, and the next one show the rest. An object's
 * own slots are shown after the slot that points to it, and by a call of their own. */
size_t snug_visit(struct snug_mover *mover, void *slots, size_t count);

/* NULL if memory ran out, or this jemalloc cannot be defragmented. */
struct snug_heap *snug_heap_create(snug_walk *walk, void *owner);
/* Frees whatever is left in it. */
void snug_heap_destroy(struct snug_heap *heap);

/* As malloc(), realloc() and free(), but a size of 0 is one like any other. Addresses are
 * multiples of 16. */
void *snug_alloc(struct snug_heap *heap, size_t size);
void *snug_realloc(struct snug_heap *heap, void *object, size_t size);
void snug_free(struct snug_heap *heap, void *object);

/* For an event loop. Does one slice of whatever is due: returning free pages, or defragmenting once
 * the waste passes both thresholds. Returns the microseconds after which to call it again, from 0
 * to 100,000. Calling it early costs a look at the clock. */
int64_t snug_tick(struct snug_heap *heap);

/* Runs a whole pass now, whatever the thresholds, and returns the bytes that it gave back. */
size_t snug_defrag(struct snug_heap *heap);

enum snug_option {
    SNUG_AUTOMATIC,         /* whether snug_tick() starts passes: 0 or 1 (1) */
    SNUG_THRESHOLD_BYTES,   /* reclaimable bytes at which it does (4 MB) */
    SNUG_THRESHOLD_PERCENT, /* and their percentage of the used bytes: 0 to 1000 (10) */
    SNUG_CPU_MIN_PERCENT,   /* of one CPU, at that threshold: 1 to 75 (1) */
    SNUG_CPU_MAX_PERCENT,   /* once as much is reclaimable as used: 1 to 75 (75) */
    SNUG_SLICE_US,          /* the longest slice: 50 to 100,000 (250) */
};

/* False, and no change, if the value is out of range. */
bool snug_set(struct snug_heap *heap, enum snug_option option, int64_t value);

enum snug_figure {
    SNUG_OBJECTS,
    SNUG_USED_BYTES,        /* each object counted at its size class */
    SNUG_RECLAIMABLE_BYTES, /* what a pass would give back; takes tens of microseconds to find */
    SNUG_CPU_PERCENT,       /* the budget of the pass under way, or 0 without one */
    SNUG_PASSES,            /* these three count from the heap's creation */
    SNUG_MOVES,
    SNUG_RECLAIMED_BYTES,
};

uint64_t snug_get(const struct snug_heap *heap, enum snug_figure figure);

#ifdef __cplusplus
}
#endif

#endif
