#include "core/store/zset_tree.h"

#include "core/base/double.h"
#include "core/base/memory.h"
#include "core/store/lookahead.h"
#include "core/store/table_scan.h"
#include "core/store/zset_path.h"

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

struct ztree *ztree_copy(struct store *store, const struct ztree *tree)
{
    struct ztree copy = {.root = tree->root};

    if (!znodes_copy(&copy.nodes, store, &tree->nodes))
        return NULL;
    table_copy(&copy.index, store, &tree->index);
    return memcpy(must(heap_alloc(store->heap, sizeof copy)), &copy, sizeof copy);
}

size_t ztree_bytes(const struct ztree *tree)
{
    return heap_class_size(tree->nodes.store->heap, sizeof *tree) + tree->nodes.bytes +
           tree->nodes.table.bytes + tree->index.bytes;
}

/* ---- Reading ---- */

bool ztree_find(const struct ztree *tree, struct bytes member, double *score)
{
    return zindex_find(&tree->index, &tree->nodes, store_hash(tree->nodes.store, member), member,
                       score);
}

void ztree_prefetch(const struct ztree *tree, const struct bytes *members, size_t count,
                    size_t stride)
{
    uint64_t hashes[TABLE_PREFETCH_LIMIT];

    count = tree->index.depth ? smaller(count, TABLE_PREFETCH_LIMIT) : 0;
    for (size_t i = 0; i < count; i++) {
        hashes[i] = store_hash(tree->nodes.store, members[i * stride]);
        zindex_prefetch(&tree->index, hashes[i]);
    }
    for (size_t i = 0; i < count; i++)
        znode_prefetch_head(&tree->nodes, zindex_guess_leaf(&tree->index, hashes[i]));
}

void ztree_step(const struct store *store, const void *root, struct hint *hint, unsigned step)
{
    const struct ztree *tree = root;
    double score;

    if (step == 0) {
        hint->hash = store_hash(store, *hint->member);
        zindex_prefetch(&tree->index, hint->hash);
    } else if (step == 1) {
        hint->node = zindex_guess_leaf(&tree->index, hint->hash);
        if (!hint->node && hint->reach == REACH_ITEM && double_parse(hint->member[-1], &score))
            hint->node = zpath_guess_leaf(tree, score);
        znode_prefetch_head(&tree->nodes, hint->node);
    } else {
        znode_prefetch_whole(&tree->nodes, hint->node);
    }
}

size_t ztree_rank(const struct ztree *tree, const struct zset_bound *bound)
{
    struct zpath path;

    zpath_seek_bound(tree, bound, &path);
    return zpath_rank(&path);
}

void ztree_visit(const struct ztree *tree, struct zset_range range, zset_visitor *visit,
                 void *context)
{
    while (range.count) {
        struct zpath path;

        zpath_seek_rank(tree, range.reverse ? range.first + range.count - 1 : range.first, &path);

        const struct znode *leaf = path.steps[0].node;
        size_t at = path.steps[0].at;
        size_t here = smaller(range.count, range.reverse ? at + 1 : leaf->count - at);
        for (size_t i = 0; i < here; i++)
            visit(context, znode_item(leaf, range.reverse ? at - i : at + i));
        range.first += range.reverse ? 0 : here;
        range.count -= here;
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
