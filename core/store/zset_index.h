/* Finds the leaf that holds a member of a large sorted set, at about 10 bytes a member.
 *
 * It is a table with no objects behind its slots:
 *
 *     63      48 47             29 28          4 3   0
 *     [  tag   |  top of the hash | leaf number |  0  ]
 *
 * The only copy of a member is in its leaf, where every match is confirmed. Two members may have
 * equal slots, and then either slot serves for either. */
#pragma once

#include "core/store/zset_node.h"

enum {
    ZINDEX_PREFIX_BITS = 44 - ZNODE_ID_BITS,
    /* A segment can split only while the slots hold more bits of the hash. At this count the
     * deepest segments are two thirds full. */
    ZINDEX_MOST_MEMBERS = 1024 << ZINDEX_PREFIX_BITS,
};

struct table zindex_empty(void);

/* `hash` is store_hash() of the member. */
void zindex_add(struct table *index, struct store *store, uint64_t hash, uint32_t leaf);
bool zindex_find(const struct table *index, const struct znodes *nodes, uint64_t hash,
                 struct bytes member, double *score);
/* Starts fetching the slot that a search begins with. */
void zindex_prefetch(const struct table *index, uint64_t hash);
/* The number of the leaf that most likely has the member, or 0. It reads no leaf. */
uint32_t zindex_guess_leaf(const struct table *index, uint64_t hash);

/* For `count` items of `leaf` from `first`: records that they are going to the leaf numbered `to`,
 * or with 0 that they are leaving the set. */
void zindex_move(struct table *index, struct store *store, const struct znode *leaf, size_t first,
                 size_t count, uint32_t to);

/* Visits about `wanted` items in the order of their hashes, which no change disturbs, and returns
 * the next cursor. 0 starts and ends. */
uint64_t zindex_scan(const struct table *index, const struct znodes *nodes, uint64_t cursor,
                     size_t wanted, zset_visitor *visit, void *context);
