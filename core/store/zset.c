#include "core/store/zset.h"

#include "core/base/memory.h"
#include "core/store/digest.h"
#include "core/store/zset_packed.h"
#include "core/store/zset_tree.h"

static bool is_large(const struct entry *entry)
{
    return entry && entry->kind == KIND_ZSET_LARGE;
}

/* ---- Reading ---- */

size_t zset_count(const struct entry *entry)
{
    if (is_large(entry))
        return ztree_count(value_root(entry));
    return entry ? packed_count(entry) : 0;
}

bool zset_find(const struct entry *entry, struct bytes member, double *score)
{
    if (is_large(entry))
        return ztree_find(value_root(entry), member, score);
    return entry && zset_packed_find(entry, member, score);
}

void zset_prefetch(const struct entry *entry, const struct bytes *members, size_t count,
                   size_t stride)
{
    if (is_large(entry) && count > 1)
        ztree_prefetch(value_root(entry), members, count, stride);
}

size_t zset_rank(const struct entry *entry, const struct zset_bound *bound)
{
    if (is_large(entry))
        return ztree_rank(value_root(entry), bound);
    return entry ? zset_packed_rank(entry, bound) : 0;
}

void zset_visit(const struct entry *entry, struct zset_range range, zset_visitor *visit,
                void *context)
{
    if (is_large(entry))
        ztree_visit(value_root(entry), range, visit, context);
    else if (range.count)
        zset_packed_visit(entry, range, visit, context);
}

void zset_visit_all(const struct entry *entry, zset_visitor *visit, void *context)
{
    zset_visit(entry, (struct zset_range){.count = zset_count(entry)}, visit, context);
}

uint64_t zset_scan(const struct entry *entry, uint64_t cursor, size_t wanted, zset_visitor *visit,
                   void *context)
{
    if (!is_large(entry)) {
        zset_visit_all(entry, visit, context);
        return 0;
    }

    const struct ztree *tree = value_root(entry);
    return zindex_scan(&tree->index, &tree->nodes, cursor, wanted, visit, context);
}

/* ---- Changing ---- */

/* The context points to a tree, which becomes NULL if it cannot take the item. */
static void copy_item(void *context, struct zset_item item)
{
    struct ztree **tree = context;

    if (*tree && !ztree_insert(*tree, item)) {
        ztree_free(*tree);
        *tree = NULL;
    }
}

static struct ztree *copy_to_tree(struct store *store, const struct entry *entry)
{
    struct ztree *tree = ztree_create(store);

    zset_visit_all(entry, copy_item, &tree);
    return tree;
}

bool zset_is_small(const struct store *store, size_t count, size_t longest)
{
    return count <= (uint64_t)store->limits.zset_max_listpack_entries &&
           longest <= (uint64_t)store->limits.zset_max_listpack_value;
}

static void make_room(struct key *key, size_t count, size_t longest)
{
    if (is_large(key->entry) || zset_is_small(key_store(key), count, longest))
        return;

    struct ztree *tree = must(copy_to_tree(key_store(key), key->entry));
    key_put(key, KIND_ZSET_LARGE, sizeof tree, key_deadline(key));
    value_set_root(key->entry, tree);
}

void zset_expect(struct key *key, size_t count)
{
    make_room(key, count, 0);
}

bool zset_insert(struct key *key, struct zset_item item)
{
    make_room(key, zset_count(key->entry) + 1, item.member.len);
    if (is_large(key->entry))
        return ztree_insert(value_root(key->entry), item);
    zset_packed_insert(key, item);
    return true;
}

bool zset_rescore(struct key *key, struct zset_item item, double score)
{
    if (is_large(key->entry))
        return ztree_rescore(value_root(key->entry), item, score);
    zset_packed_remove(key, item.member);
    zset_packed_insert(key, (struct zset_item){item.member, score});
    return true;
}

bool zset_remove(struct key *key, struct bytes member)
{
    struct zset_item item = {.member = member};

    if (!zset_find(key->entry, member, &item.score))
        return false;
    if (is_large(key->entry))
        ztree_remove(value_root(key->entry), item);
    else
        zset_packed_remove(key, member);
    return true;
}

void zset_remove_range(struct key *key, struct zset_range range)
{
    if (is_large(key->entry))
        ztree_remove_range(value_root(key->entry), range.first, range.count);
    else if (range.count)
        zset_packed_remove_range(key, range.first, range.count);
}

/* ---- The two kinds ---- */

static const char *encoding(const struct entry *entry)
{
    return is_large(entry) ? "skiplist" : "listpack";
}

static void digest_item(void *digest, struct zset_item item)
{
    /* Only a tree can hold -0. */
    double score = item.score == 0 ? 0 : item.score;

    digest_append(digest, item.member);
    digest_append(digest, (struct bytes){(const char *)&score, sizeof score});
}

static void digest_items(const struct entry *entry, struct digest *digest)
{
    zset_visit_all(entry, digest_item, digest);
}

struct member_visit {
    void (*visit)(void *context, struct bytes member);
    void *context;
};

static void pass_member(void *context, struct zset_item item)
{
    const struct member_visit *members = context;

    members->visit(members->context, item.member);
}

static void each(const struct entry *entry, void (*visit)(void *context, struct bytes member),
                 void *context)
{
    zset_visit_all(entry, pass_member, &(struct member_visit){visit, context});
}

static size_t large_bytes(const struct store *store, const struct entry *entry)
{
    (void)store;
    return ztree_bytes(value_root(entry));
}

static void large_release(struct store *store, struct entry *entry)
{
    struct ztree *tree = value_root(entry);

    /* On the reaper's thread this is not the store that made it. */
    tree->nodes.store = store;
    ztree_free(tree);
}

static void *large_copy(struct store *store, const struct entry *entry)
{
    return ztree_copy(store, value_root(entry));
}

const struct kind_ops zset_packed_ops = {
    .type = TYPE_ZSET,
    .encoding = encoding,
    .length = zset_count,
    .digest = digest_items,
    .each = each,
};

const struct kind_ops zset_large_ops = {
    .type = TYPE_ZSET,
    .encoding = encoding,
    .length = zset_count,
    .digest = digest_items,
    .each = each,
    .bytes = large_bytes,
    .release = large_release,
    .copy = large_copy,
    .defrag = ztree_defrag,
    .prefetch = ztree_step,
};
