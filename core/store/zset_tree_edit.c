/* The half of zset_tree.h that changes a tree. */
#include "core/store/zset_path.h"

enum {
    /* Leaves enough numbers free that drawing one stays quick. */
    MOST_NODES = 7 << (ZNODE_ID_BITS - 3),
    /* Two nodes merge well below the size at which they split, so that neither repeats. */
    MERGE_ENTRIES = ZNODE_MOST_ENTRIES * 3 / 4,
    MERGE_BYTES = ZNODE_MOST_BYTES * 3 / 4,
    ITEM_OVERHEAD = sizeof(struct mark) + 1 + sizeof(double), /* at most */
};

/* ---- Changing shape ---- */

static struct branch *branch_to(const struct zpath *path, unsigned height)
{
    const struct step *parent = &path->steps[height + 1];

    return &znode_branches(parent->node)[parent->at];
}

/* Copies the entries of `from`, from `first` on, and tells the index. */
static void hand_over(struct ztree *tree, struct znode **to, size_t at, const struct znode *from,
                      size_t first)
{
    if (!from->height)
        zindex_move(&tree->index, tree->nodes.store, from, first, from->count - first, (*to)->id);
    znode_copy(&tree->nodes, to, at, from, first);
}

/* Merges the node on the path with its sibling at `other`, if they are small enough together. */
static bool merge(struct ztree *tree, struct step *parent, struct znode *node, size_t other)
{
    struct branch *branches = znode_branches(parent->node);

    if (!node->height && node->count + branches[other].items > MERGE_ENTRIES)
        return false;

    struct znode *sibling = child_of(tree, parent->node, other);
    if (node->count + sibling->count > MERGE_ENTRIES ||
        znode_bytes(node) + znode_bytes(sibling) > MERGE_BYTES)
        return false;

    /* The larger stays, since each item that changes its leaf costs a visit to the index. */
    struct znode *kept = node->count > sibling->count ? node : sibling;
    struct znode *gone = kept == node ? sibling : node;
    size_t left = smaller(parent->at, other);
    hand_over(tree, &kept, branches[left].id == kept->id ? kept->count : 0, gone, 0);
    znode_free(&tree->nodes, gone);
    branches[left] = znode_branch(kept);
    znode_remove(&tree->nodes, &parent->node, left + 1, 1);
    return true;
}

static void merge_if_small(struct ztree *tree, struct step *parent, struct znode *node)
{
    if (node->count > MERGE_ENTRIES / 2 || znode_bytes(node) > MERGE_BYTES / 2)
        return;
    if (parent->at && merge(tree, parent, node, parent->at - 1))
        return;
    if (parent->at + 1 < parent->node->count)
        merge(tree, parent, node, parent->at + 1);
}

/* Brings the branches up to date after the path's leaf has gained `change` items. With `tidy`,
 * also merges small nodes, which ends the path's use. */
static void settle(struct ztree *tree, struct zpath *path, int change, bool tidy)
{
    for (unsigned height = 0; height < path->top; height++) {
        struct znode *node = path->steps[height].node;
        struct step *parent = &path->steps[height + 1];
        struct branch *branch = branch_to(path, height);
        size_t siblings = parent->node->count;

        if (node->count) {
            branch->items += (uint32_t)change;
            branch->score = znode_first_score(node);
            if (tidy)
                merge_if_small(tree, parent, node);
        } else {
            znode_free(&tree->nodes, node);
            znode_remove(&tree->nodes, &parent->node, parent->at, 1);
        }
        tidy = parent->node->count < siblings;
    }
    for (struct znode *root = path->steps[path->top].node; root->height && root->count == 1;) {
        tree->root = znode_branches(root)->id;
        znode_free(&tree->nodes, root);
        root = znode_get(&tree->nodes, tree->root);
    }
}

/* Gives the node at `height` a parent, if it is the root. */
static struct step *parent_of(struct ztree *tree, struct zpath *path, unsigned height)
{
    if (height == path->top) {
        struct znode *root = znode_create(&tree->nodes, ++path->top);

        znode_insert_branch(&tree->nodes, &root, 0, znode_branch(path->steps[height].node));
        path->steps[path->top] = (struct step){root, 0};
        tree->root = root->id;
    }
    return &path->steps[height + 1];
}

static bool parent_is_full(const struct zpath *path, unsigned height)
{
    return height < path->top && path->steps[height + 1].node->count == ZNODE_MOST_ENTRIES;
}

/* Halves the leaf, or else the ancestor that must be halved first. Ends the path's use. */
static void split(struct ztree *tree, struct zpath *path)
{
    unsigned height = 0;

    while (parent_is_full(path, height))
        height++;

    struct step *parent = parent_of(tree, path, height);
    struct znode *left = path->steps[height].node;
    struct znode *right = znode_create(&tree->nodes, height);
    hand_over(tree, &right, 0, left, left->count / 2);
    znode_remove(&tree->nodes, &left, left->count / 2, right->count);
    *branch_to(path, height) = znode_branch(left);
    znode_insert_branch(&tree->nodes, &parent->node, parent->at + 1, znode_branch(right));
}

/* ---- Inserting ---- */

static size_t room_for(struct zset_item item)
{
    return ITEM_OVERHEAD + item.member.len;
}

static bool has_room(const struct znode *leaf, struct zset_item item)
{
    return !leaf->count || (leaf->count < ZNODE_MOST_ENTRIES &&
                            znode_bytes(leaf) + room_for(item) <= ZNODE_MOST_BYTES);
}

/* At either end of the set a full leaf is left full, because more items are likely to follow. */
static bool wants_own_leaf(const struct ztree *tree, const struct zpath *path)
{
    size_t rank = zpath_rank(path);

    return rank == 0 || rank == ztree_count(tree) || path->steps[0].node->count == 1;
}

/* Neighbours in order, which fit into one leaf. */
struct batch {
    const struct zset_item *items;
    size_t count;
    uint64_t hashes[ZNODE_MOST_ENTRIES];
};

/* False if the tree is full. */
static bool prepare(const struct ztree *tree, struct batch *batch, const struct zset_item *items,
                    size_t count)
{
    batch->items = items;
    batch->count = count;
    for (size_t i = 0; i < count; i++) {
        batch->hashes[i] = store_hash(tree->nodes.store, items[i].member);
        zindex_prefetch(&tree->index, batch->hashes[i]);
    }
    return ztree_count(tree) + count <= ZINDEX_MOST_MEMBERS && tree->nodes.table.count < MOST_NODES;
}

static bool put_in_leaf(struct ztree *tree, struct step *step, const struct batch *batch)
{
    if (!znode_insert_items(&tree->nodes, &step->node, step->at, batch->items, batch->hashes,
                            batch->count))
        return false;
    for (size_t i = 0; i < batch->count; i++)
        zindex_add(&tree->index, tree->nodes.store, batch->hashes[i], step->node->id);
    return true;
}

/* The path must lead to either end of a leaf whose parent has room. */
static bool put_in_own_leaf(struct ztree *tree, struct zpath *path, const struct batch *batch)
{
    struct step own = {znode_create(&tree->nodes, 0), 0};

    if (!put_in_leaf(tree, &own, batch)) {
        znode_free(&tree->nodes, own.node);
        return false;
    }

    struct step *parent = parent_of(tree, path, 0);
    parent->at += path->steps[0].at != 0;
    znode_insert_branch(&tree->nodes, &parent->node, parent->at,
                        (struct branch){.id = own.node->id});
    path->steps[0] = own;
    settle(tree, path, (int)batch->count, true);
    return true;
}

/* Several items must come after all others. */
static bool insert(struct ztree *tree, const struct zset_item *items, size_t count)
{
    struct batch batch;
    struct zpath path;

    if (!prepare(tree, &batch, items, count))
        return false;
    for (;; split(tree, &path)) {
        zpath_seek_bound(tree, &(struct zset_bound){.item = *items}, &path);
        if (count == 1 ? has_room(path.steps[0].node, *items) : !ztree_count(tree))
            break;
        if (wants_own_leaf(tree, &path) && !parent_is_full(&path, 0))
            return put_in_own_leaf(tree, &path, &batch);
    }
    if (!put_in_leaf(tree, &path.steps[0], &batch))
        return false;
    settle(tree, &path, (int)count, false);
    return true;
}

bool ztree_insert(struct ztree *tree, struct zset_item item)
{
    return insert(tree, &item, 1);
}

bool ztree_extend(struct ztree *tree, const struct zset_item *items, size_t *count)
{
    size_t bytes = sizeof(struct znode) + room_for(*items);
    size_t taken = 1;

    for (; taken < smaller(*count, ZNODE_MOST_ENTRIES); taken++) {
        bytes += room_for(items[taken]);
        if (bytes > ZNODE_MOST_BYTES)
            break;
    }
    *count = taken;
    return insert(tree, items, taken);
}

/* ---- Removing ---- */

static void remove_from_leaf(struct ztree *tree, struct zpath *path, size_t count)
{
    struct step *step = &path->steps[0];

    zindex_move(&tree->index, tree->nodes.store, step->node, step->at, count, 0);
    znode_remove(&tree->nodes, &step->node, step->at, count);
    settle(tree, path, -(int)count, true);
}

static void seek_item(const struct ztree *tree, struct zset_item item, struct zpath *path)
{
    zpath_seek_bound(tree, &(struct zset_bound){.item = item, .after = true}, path);
    path->steps[0].at--;
}

void ztree_remove(struct ztree *tree, struct zset_item item)
{
    struct zpath path;

    seek_item(tree, item, &path);
    remove_from_leaf(tree, &path, 1);
}

void ztree_remove_range(struct ztree *tree, size_t first, size_t count)
{
    while (count) {
        struct zpath path;

        zpath_seek_rank(tree, first, &path);

        size_t here = smaller(count, path.steps[0].node->count - path.steps[0].at);
        remove_from_leaf(tree, &path, here);
        count -= here;
    }
}

/* ---- Changing a score ---- */

/* A small change often leaves an item in its leaf, and then the index need not know. */
static bool move_within_leaf(struct ztree *tree, struct zpath *path, struct zset_item item)
{
    struct step *step = &path->steps[0];
    struct zset_bound bound = {.item = item};

    if (znode_bytes(step->node) + sizeof item.score > ZNODE_MOST_BYTES ||
        !zpath_starts_before(tree, step->node, 0, &bound) ||
        zpath_starts_before(tree, step->node, step->node->count - 1U, &bound))
        return false;

    uint64_t print = znode_marks(step->node)[step->at].print;
    znode_remove(&tree->nodes, &step->node, step->at, 1);
    znode_insert_items(&tree->nodes, &step->node, zpath_bisect(tree, step->node, 0, &bound), &item,
                       &print, 1);
    settle(tree, path, 0, false);
    return true;
}

bool ztree_rescore(struct ztree *tree, struct zset_item item, double score)
{
    struct zset_item changed = {item.member, score};
    struct zpath path;

    seek_item(tree, item, &path);
    if (move_within_leaf(tree, &path, changed))
        return true;
    /* Only inserting can fail, so it comes first. */
    if (!ztree_insert(tree, changed))
        return false;
    ztree_remove(tree, item);
    return true;
}
