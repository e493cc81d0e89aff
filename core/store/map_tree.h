/* The B+tree above a map's buckets. A node with n children is
 *
 *     slot * n | span * n [ | first deadline * n ]
 *
 * so the mover can be shown its slots as they are. A child's range runs from its `low` to the next
 * child's. The first child's starts where the node's own does, whatever its `low` says.
 *
 * Splits and joins make new objects. So an old object's range never shrinks, and a walk in order of
 * position cannot miss it. */
#pragma once

#include "core/store/map_bucket.h"

#define POSITION_END (UINT64_C(1) << 32)

enum {
    NODE_CHILDREN_LIMIT = 128,
    /* Each level takes 64 splits of the one below, so this one takes 2^54 insertions. */
    HEIGHT_LIMIT = 9,
};

struct span {
    uint32_t low;
    uint32_t count;
};

struct node {
    uint64_t *slots;
    struct span *spans;
    int64_t *deadlines; /* NULL if it has no room for them */
    size_t children;
};

static inline struct node node_of(uint64_t slot)
{
    uint64_t *slots = (uint64_t *)part_data(slot);
    bool timed = slot & PART_IS_TIMED;
    size_t children = timed ? part_size(slot) / (sizeof(struct part) + sizeof(int64_t))
                            : part_size(slot) / sizeof(struct part);
    struct span *spans = (struct span *)(slots + children);

    return (struct node){slots, spans, timed ? (int64_t *)(spans + children) : NULL, children};
}

/* The first in or below a child. */
static inline int64_t node_deadline(struct node node, size_t index)
{
    return node.deadlines ? node.deadlines[index] : NO_FIELD_DEADLINE;
}

static inline struct part node_child(struct node node, size_t index)
{
    return (struct part){node.slots[index], node.spans[index].low, node.spans[index].count};
}

/* A part, and where its parent keeps it. */
struct place {
    uint64_t *slot;
    uint32_t *count;
    uint32_t low;
    uint32_t index; /* among its siblings */
    uint64_t end;   /* the position after its range */
};

static inline struct part place_part(const struct place *place)
{
    return (struct part){*place->slot, place->low, *place->count};
}

static inline struct place tree_root(const struct map *map)
{
    struct map *owner = (struct map *)map;

    return (struct place){.slot = &owner->root, .count = &owner->count, .end = POSITION_END};
}

/* This and the next take the place of a node. */
static inline struct place tree_child(const struct place *parent, size_t index)
{
    struct node node = node_of(*parent->slot);

    return (struct place){
        .slot = &node.slots[index],
        .count = &node.spans[index].count,
        .low = index ? node.spans[index].low : parent->low,
        .index = (uint32_t)index,
        .end = index + 1 < node.children ? node.spans[index + 1].low : parent->end,
    };
}

/* The index of the child whose range has the position. */
size_t tree_search(const struct place *parent, uint32_t position);

/* The way from the root, at `levels[height]`, to a bucket, at `levels[0]`. */
struct path {
    struct place levels[HEIGHT_LIMIT + 1];
};

/* Finds the way to the bucket for a position, and starts fetching that. */
void tree_find(const struct map *map, uint32_t position, struct path *path);
/* Finds the way to a bucket with a deadline before `now`. There must be one. */
void tree_find_due(const struct map *map, int64_t now, struct path *path);
/* Returns the bucket of a member, and reduces `rank` to its index there. */
struct part tree_select(const struct map *map, size_t *rank);

/* Stores the changed bucket at the end of a path, and splits, joins or drops parts as that calls
 * for. The path is used up. */
void tree_update(struct map *map, struct store *store, struct path *path, struct part bucket);
/* Gives a map that has no root these buckets, which are in order and have no deadlines. There is at
 * least one. The array is used up. */
void tree_build(struct map *map, struct heap *heap, struct part *parts, size_t count);
void tree_free(struct map *map, struct heap *heap);
/* False if memory ran out, and then the copy must be freed. */
bool tree_copy(struct map *copy, struct heap *heap, const struct map *map);
