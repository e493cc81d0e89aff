/* Names, with or without values, in no useful order: the large form of hashes and sets.
 *
 * An allocation and a pointer for each member would cost more than a short member itself. So
 * members are packed some twenty to a *bucket* (map_bucket.h), which holds all those whose
 * *position*, 32 bits of their hash, is in its range. A B+tree that counts its members (map_tree.h)
 * leads from a position or a rank to the bucket. Positions are spread evenly, so a node is searched
 * by interpolation, and the tree costs little more than a hash table's directory.
 *
 * Ranges follow the members, and so buckets stay small even if a client inserts or deletes in scan
 * order. No change touches more than two objects a level. A member costs about three bytes, and its
 * share of the bucket's rounding to a size class.
 *
 * A member may have a deadline. Only the buckets that hold one, and the nodes above those, make
 * room for deadlines. A node knows the first below each child, and so leads straight to what is
 * due.
 *
 * The map owns copies of all that is put in it. Atoms that come out of it are valid until it
 * changes. Nothing points into a `struct map`, so it can live in a movable object. */
#pragma once

#include "core/store/atom.h"
#include "core/store/store.h"
#include "defrag/mover.h"

/* `{.has_values = ...}` is an empty map, and an empty map owns no memory. */
struct map {
    uint64_t root;
    size_t bytes;           /* that it takes from the heap, without this struct */
    int64_t first_deadline; /* of any member */
    uint32_t count;
    uint8_t height; /* levels of nodes above the buckets */
    bool has_values;
};

enum put_result {
    PUT_ADDED,
    PUT_PRESENT, /* the name was there, and now has the new value */
    PUT_FAILED,  /* no memory for a long text, or 2^32 - 1 members already; nothing has changed */
};

/* `value` may be NULL. */
bool map_get(const struct map *map, const struct store *store, struct atom name,
             struct atom *value);
bool map_get_deadline(const struct map *map, const struct store *store, struct atom name,
                      int64_t *deadline);
/* The pair must not point into this map. */
enum put_result map_put(struct map *map, struct store *store, const struct pair *pair);
/* False if there was no such name. It may point into the map. */
bool map_remove(struct map *map, struct store *store, struct atom name);
/* The name must be there. */
void map_set_deadline(struct map *map, struct store *store, struct atom name, int64_t deadline);
/* Removes the members that are due, a bucket's at a time, until enough have
 * gone or none is left. Returns how many. It reads no bucket that has none of them. */
size_t map_expire(struct map *map, struct store *store, const struct field_expiry *expiry);
void map_clear(struct map *map, struct store *store);

/* map_fill() is a visitor that puts what it is given in a map, and takes this as its context. */
struct map_filler {
    struct map *map;
    struct store *store;
    bool failed;
};

void map_fill(void *context, const struct pair *pair);

/* Fills an empty map from a run of `count` names, each followed by its value if the map has values,
 * several times as fast as putting each. PUT_PRESENT if a name comes twice. Unless the result is
 * PUT_ADDED the map is left empty. */
enum put_result map_load(struct map *map, struct store *store, struct bytes run, size_t count);

/* `copy` need not be initialised. False if memory ran out, and then it is empty. */
bool map_copy(struct map *copy, struct store *store, const struct map *map);

/* Remembers a bucket until the map changes. All zero is none. */
struct map_finger {
    uint64_t slot;
    uint32_t low;
    uint32_t count;
    uint64_t end;
};

/* Whether the map has a name. This is quicker for names that come in the order of another map's
 * scan, since they are mostly in the same bucket as the one before. */
bool map_has_near(const struct map *map, const struct store *store, struct atom name,
                  struct map_finger *finger);

/* Start fetching the bucket of a name, or the lowest node on the way there, so that the cache
 * misses of several lookups overlap. */
uint32_t map_position(const struct store *store, struct atom name);
void map_prefetch(const struct map *map, uint32_t position);
void map_prefetch_node(const struct map *map, uint32_t position);

/* Each `rank` below the count gives another member, so a random rank is a fair sample. */
struct pair map_at(const struct map *map, size_t rank);

/* Passes whole buckets to `visit`, which must not change the map, until it has had `wanted`
 * members, and returns the next cursor. A cursor is a position: 0 starts, 0 means the end, and any
 * other is safe on any map. A member that is there from start to end is met at least once, and more
 * often only if buckets join under the cursor. */
uint64_t map_scan(const struct map *map, uint64_t cursor, size_t wanted, pair_visitor *visit,
                  void *context);

/* As `defrag` in struct kind_ops. While there is more to do, the cursor is below 2^32. */
bool map_defrag(struct map *map, uint64_t *cursor, struct mover *mover);
