#include "core/store/zset_tree.h"

#include "core/base/memory.h"
#include "core/store/table_scan.h"

enum {
    /* Each level takes 32 times as many splits as the one below, so this is never reached. */
    MOST_LEVELS = 16,
    /* Leaves enough numbers free that drawing one stays quick. */
    MOST_NODES = 7 << (ZNODE_ID_BITS - 3),
    /* Two nodes merge well below the size at which they split, so that neither repeats. */
    MERGE_ENTRIES = ZNODE_MOST_ENTRIES * 3 / 4,
    MERGE_BYTES = ZNODE_MOST_BYTES * 3 / 4,
    ITEM_OVERHEAD = sizeof(struct mark) + 1 + sizeof(double), /* at most */
};

/* The way from the root to a place in a leaf, by height. */
struct path {
    unsigned top;
    struct step {
        struct znode *node;
        size_t at;
    } steps[MOST_LEVELS];
};

struct ztree *ztree_create(struct store *store)
{
    struct ztree *tree = must(heap_alloc(store->heap, sizeof *tree));

    znodes_init(&tree->nodes, store);
    tree->index = zindex_empty();
    tree->root = znode_create(&tree->nodes, 0)->id;
    return tree;
}

void ztree_free(struct ztree *tree)
{
    struct store *store = tree->nodes.store;

    znodes_clear(&tree->nodes);
    table_clear(&tree->index, store, NULL);
    heap_free(store->heap, tree, sizeof *tree);
}

size_t ztree_bytes(const struct ztree *tree)
{
    return heap_class_size(tree->nodes.store->heap, sizeof *tree) + tree->nodes.bytes +
           tree->nodes.table.bytes + tree->index.bytes;
}

/* ---- Searching ---- */

static struct znode *child_of(const struct ztree *tree, const struct znode *inner, size_t at)
{
    return znode_get(&tree->nodes, znode_branches(inner)[at].id);
}

/* Whether an item, or the first below a branch, lies before the bound. */
static bool starts_before(const struct ztree *tree, const struct znode *node, size_t at,
                          const struct zset_bound *bound)
{
    if (node->height) {
        double score = znode_branches(node)[at].score;

        if (!zset_bound_needs_member(bound, score))
            return zset_is_before((struct zset_item){{"", 0}, score}, bound);
    }
    for (; node->height; at = 0)
        node = child_of(tree, node, at);
    return zset_is_before(znode_item(node, at), bound);
}

/* The first entry from `low` on that does not start before the bound. */
static size_t bisect(const struct ztree *tree, const struct znode *node, size_t low,
                     const struct zset_bound *bound)
{
    for (size_t high = node->count; low < high;) {
        size_t middle = (low + high) / 2;

        if (starts_before(tree, node, middle, bound))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Ends just after the last item before the bound, in that item's leaf. */
static void seek_bound(const struct ztree *tree, const struct zset_bound *bound, struct path *path)
{
    struct znode *node = znode_get(&tree->nodes, tree->root);

    path->top = node->height;
    while (node->height) {
        size_t at = bisect(tree, node, 1, bound) - 1;

        path->steps[node->height] = (struct step){node, at};
        node = child_of(tree, node, at);
        if (node->height < 2)
            znode_prefetch(node);
    }
    path->steps[0] = (struct step){node, bisect(tree, node, 0, bound)};
}

static void seek_rank(const struct ztree *tree, size_t rank, struct path *path)
{
    struct znode *node = znode_get(&tree->nodes, tree->root);

    path->top = node->height;
    while (node->height) {
        const struct branch *branches = znode_branches(node);
        size_t at = 0;

        for (; rank >= branches[at].items; at++)
            rank -= branches[at].items;
        path->steps[node->height] = (struct step){node, at};
        node = child_of(tree, node, at);
    }
    path->steps[0] = (struct step){node, rank};
}

static size_t rank_of(const struct path *path)
{
    size_t rank = path->steps[0].at;

    for (unsigned height = 1; height <= path->top; height++)
        for (size_t i = 0; i < path->steps[height].at; i++)
            rank += znode_branches(path->steps[height].node)[i].items;
    return rank;
}

bool ztree_find(const struct ztree *tree, struct bytes member, double *score)
{
    return zindex_find(&tree->index, &tree->nodes, store_hash(tree->nodes.store, member), member,
                       score);
}

size_t ztree_rank(const struct ztree *tree, const struct zset_bound *bound)
{
    struct path path;

    seek_bound(tree, bound, &path);
    return rank_of(&path);
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

void ztree_visit(const struct ztree *tree, struct zset_range range, zset_visitor *visit,
                 void *context)
{
    while (range.count) {
        struct path path;

        seek_rank(tree, range.reverse ? range.first + range.count - 1 : range.first, &path);

        const struct znode *leaf = path.steps[0].node;
        size_t at = path.steps[0].at;
        size_t here = smaller(range.count, range.reverse ? at + 1 : leaf->count - at);
        for (size_t i = 0; i < here; i++)
            visit(context, znode_item(leaf, range.reverse ? at - i : at + i));
        range.first += range.reverse ? 0 : here;
        range.count -= here;
    }
}

/* ---- Changing shape ---- */

static struct branch *branch_to(const struct path *path, unsigned height)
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
static void settle(struct ztree *tree, struct path *path, int change, bool tidy)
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
static struct step *parent_of(struct ztree *tree, struct path *path, unsigned height)
{
    if (height == path->top) {
        struct znode *root = znode_create(&tree->nodes, ++path->top);

        znode_insert_branch(&tree->nodes, &root, 0, znode_branch(path->steps[height].node));
        path->steps[path->top] = (struct step){root, 0};
        tree->root = root->id;
    }
    return &path->steps[height + 1];
}

static bool parent_is_full(const struct path *path, unsigned height)
{
    return height < path->top && path->steps[height + 1].node->count == ZNODE_MOST_ENTRIES;
}

/* Halves the leaf, or else the ancestor that must be halved first. Ends the path's use. */
static void split(struct ztree *tree, struct path *path)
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

static bool has_room(const struct znode *leaf, struct zset_item item)
{
    return !leaf->count ||
           (leaf->count < ZNODE_MOST_ENTRIES &&
            znode_bytes(leaf) + ITEM_OVERHEAD + item.member.len <= ZNODE_MOST_BYTES);
}

/* At either end of the set a full leaf is left full, because more items are likely to follow. */
static bool wants_own_leaf(const struct ztree *tree, const struct path *path)
{
    size_t rank = rank_of(path);

    return rank == 0 || rank == ztree_count(tree) || path->steps[0].node->count == 1;
}

static bool insert_in_leaf(struct ztree *tree, struct step *step, struct zset_item item,
                           uint64_t hash)
{
    if (!znode_insert_item(&tree->nodes, &step->node, step->at, item, hash))
        return false;
    zindex_add(&tree->index, tree->nodes.store, hash, step->node->id);
    return true;
}

static bool insert_in_own_leaf(struct ztree *tree, struct path *path, struct zset_item item,
                               uint64_t hash)
{
    struct step own = {znode_create(&tree->nodes, 0), 0};

    if (!insert_in_leaf(tree, &own, item, hash)) {
        znode_free(&tree->nodes, own.node);
        return false;
    }

    struct step *parent = parent_of(tree, path, 0);
    parent->at += path->steps[0].at != 0;
    znode_insert_branch(&tree->nodes, &parent->node, parent->at,
                        (struct branch){.id = own.node->id});
    path->steps[0] = own;
    settle(tree, path, 1, true);
    return true;
}

bool ztree_insert(struct ztree *tree, struct zset_item item)
{
    uint64_t hash = store_hash(tree->nodes.store, item.member);
    struct path path;

    if (ztree_count(tree) >= ZINDEX_MOST_MEMBERS || tree->nodes.table.count >= MOST_NODES)
        return false;
    zindex_prefetch(&tree->index, hash);
    for (;; split(tree, &path)) {
        seek_bound(tree, &(struct zset_bound){.item = item}, &path);
        if (has_room(path.steps[0].node, item))
            break;
        if (wants_own_leaf(tree, &path) && !parent_is_full(&path, 0))
            return insert_in_own_leaf(tree, &path, item, hash);
    }
    if (!insert_in_leaf(tree, &path.steps[0], item, hash))
        return false;
    settle(tree, &path, 1, false);
    return true;
}

/* ---- Removing ---- */

static void remove_from_leaf(struct ztree *tree, struct path *path, size_t count)
{
    struct step *step = &path->steps[0];

    zindex_move(&tree->index, tree->nodes.store, step->node, step->at, count, 0);
    znode_remove(&tree->nodes, &step->node, step->at, count);
    settle(tree, path, -(int)count, true);
}

void ztree_remove(struct ztree *tree, struct zset_item item)
{
    struct path path;

    seek_bound(tree, &(struct zset_bound){.item = item, .after = true}, &path);
    path.steps[0].at--;
    remove_from_leaf(tree, &path, 1);
}

void ztree_remove_range(struct ztree *tree, size_t first, size_t count)
{
    while (count) {
        struct path path;

        seek_rank(tree, first, &path);

        size_t here = smaller(count, path.steps[0].node->count - path.steps[0].at);
        remove_from_leaf(tree, &path, here);
        count -= here;
    }
}

/* ---- Defrag ---- */

/* The two tables own everything, so the walk is theirs: first the nodes, and then the index. */
bool ztree_defrag(void *root, uint64_t *cursor, struct mover *mover)
{
    const uint64_t in_index = UINT64_C(1) << 63;
    struct ztree *tree = root;

    if (*cursor < in_index) {
        if (!table_defrag(&tree->nodes.table, cursor, mover, NULL, NULL))
            *cursor = in_index;
        return true;
    }

    uint64_t rest = *cursor - in_index;
    bool more = table_defrag(&tree->index, &rest, mover, NULL, NULL);
    *cursor = in_index | rest;
    return more;
}
