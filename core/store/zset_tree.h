/* A large sorted set: a B+tree with ranks (zset_node.h), and an index of its members
 * (zset_index.h).
 *
 * A branch counts the items below it and knows the score of the first. It has no member: among
 * equal scores a search looks down at the first leaf. So each member is stored once, whatever its
 * length. Nothing points into a `struct ztree`, so it can be a movable object. */
#pragma once

#include "core/store/zset_index.h"

struct hint;

struct ztree {
    struct znodes nodes;
    struct table index;
    uint32_t root; /* an empty leaf, in an empty tree */
};

struct ztree *ztree_create(struct store *store);
void ztree_free(struct ztree *tree);
/* NULL if memory ran out. */
struct ztree *ztree_copy(struct store *store, const struct ztree *tree);

static inline size_t ztree_count(const struct ztree *tree)
{
    return tree->index.count;
}

/* All that it takes from the heap. */
size_t ztree_bytes(const struct ztree *tree);

bool ztree_find(const struct ztree *tree, struct bytes member, double *score);
/* As table_prefetch(), for searches for these members. */
void ztree_prefetch(const struct ztree *tree, const struct bytes *members, size_t count,
                    size_t stride);
/* How many items lie before the bound. */
size_t ztree_rank(const struct ztree *tree, const struct zset_bound *bound);
void ztree_visit(const struct ztree *tree, struct zset_range range, zset_visitor *visit,
                 void *context);

/* These three are false if the tree or memory is full. Then the first two have changed no item. */

/* The member must be absent. */
bool ztree_insert(struct ztree *tree, struct zset_item item);
/* The item must be present, and `score` must differ from its own. */
bool ztree_rescore(struct ztree *tree, struct zset_item item, double score);
/* Adds items that are in order and come after all others, a whole leaf at a time. Takes as many
 * as fill one leaf, and says how many that was. */
bool ztree_extend(struct ztree *tree, const struct zset_item *items, size_t *count);

/* The item must be present. */
void ztree_remove(struct ztree *tree, struct zset_item item);
void ztree_remove_range(struct ztree *tree, size_t first, size_t count);

/* As `prefetch` and `defrag` in struct kind_ops. */
void ztree_step(const struct store *store, const void *root, struct hint *hint, unsigned step);
bool ztree_defrag(void *root, uint64_t *cursor, struct mover *mover);
