/* Ways down a sorted set's tree, for zset_tree.c and zset_tree_edit.c. */
#pragma once

#include "core/store/zset_tree.h"

enum {
    /* Each level takes 32 times as many splits as the one below, so this is never reached. */
    MOST_LEVELS = 16
};

/* The way from the root to a place in a leaf, by height. */
struct zpath {
    unsigned top;
    struct step {
        struct znode *node;
        size_t at;
    } steps[MOST_LEVELS];
};

static inline size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline struct znode *child_of(const struct ztree *tree, const struct znode *inner, size_t at)
{
    return znode_get(&tree->nodes, znode_branches(inner)[at].id);
}

/* Ends just after the last item before the bound, in that item's leaf. */
void zpath_seek_bound(const struct ztree *tree, const struct zset_bound *bound, struct zpath *path);
/* The number of the leaf where that would most likely end. It reads no leaf but a root. */
uint32_t zpath_guess_leaf(const struct ztree *tree, double score);
/* Ends at the item, which must exist. */
void zpath_seek_rank(const struct ztree *tree, size_t rank, struct zpath *path);
size_t zpath_rank(const struct zpath *path);

/* Whether an item, or the first below a branch, lies before the bound. */
bool zpath_starts_before(const struct ztree *tree, const struct znode *node, size_t at,
                         const struct zset_bound *bound);
/* The first entry from `low` on that does not start before the bound. */
size_t zpath_bisect(const struct ztree *tree, const struct znode *node, size_t low,
                    const struct zset_bound *bound);
