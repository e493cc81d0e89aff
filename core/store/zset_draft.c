#include "core/store/zset_draft.h"

#include <stdlib.h>

#include "core/store/zset_packed.h"
#include "core/store/zset_tree.h"

enum {
    ROW_ALIGNMENT = 16, /* as a table's items need */
    BLOCK_SIZE = 14 * 1024,
};

struct row {
    double score;
    size_t len;
    char member[];
};

struct draft_block {
    struct draft_block *older;
    size_t size;
    size_t used; /* with this header */
    _Alignas(ROW_ALIGNMENT) char rows[];
};

/* Sorting copies the score here, so that it seldom has to read a row. */
struct line {
    double score;
    const struct row *row;
};

static struct bytes member_of(const void *item)
{
    const struct row *row = item;

    return (struct bytes){row->member, row->len};
}

static struct line *lines_of(const struct draft *draft)
{
    return (struct line *)draft->order.data;
}

void draft_init(struct draft *draft, struct store *store)
{
    static const struct table_type rows = {.name_of = member_of, .pinned = true};

    *draft = (struct draft){
        .store = store,
        .by_member = {.type = &rows},
        .order = {.heap = store->heap},
    };
}

void draft_free(struct draft *draft)
{
    while (draft->blocks) {
        struct draft_block *block = draft->blocks;

        draft->blocks = block->older;
        heap_free_pinned(draft->store->heap, block, block->size);
    }
    table_clear(&draft->by_member, draft->store, NULL);
    buffer_free(&draft->order);
}

/* ---- Gathering ---- */

static struct row *allocate_row(struct draft *draft, size_t len)
{
    size_t size = (sizeof(struct row) + len + ROW_ALIGNMENT - 1) / ROW_ALIGNMENT * ROW_ALIGNMENT;
    struct draft_block *block = draft->blocks;

    if (!block || block->size - block->used < size) {
        size_t block_size = sizeof *block + size > BLOCK_SIZE ? sizeof *block + size : BLOCK_SIZE;
        struct heap *heap = draft->store->heap;

        /* The table grows beside the rows, and cannot fail. */
        block = heap_has_room(heap, &heap->pinned, block_size) ? heap_alloc_pinned(heap, block_size)
                                                               : NULL;
        if (!block)
            return NULL;
        *block = (struct draft_block){draft->blocks, block_size, sizeof *block};
        draft->blocks = block;
    }
    block->used += size;
    return (struct row *)((char *)block + block->used - size);
}

static struct row *add_row(struct draft *draft, struct zset_item item)
{
    struct row *row = draft->failed ? NULL : allocate_row(draft, item.member.len);

    if (row)
        buffer_append(&draft->order, &(struct line){.row = row}, sizeof(struct line));
    draft->failed = !row || draft->order.failed;
    if (draft->failed)
        return NULL;
    *row = (struct row){item.score, item.member.len};
    memcpy(row->member, item.member.data, row->len);
    draft->count++;
    if (row->len > draft->longest)
        draft->longest = row->len;
    return row;
}

void draft_add(void *context, struct zset_item item)
{
    add_row(context, item);
}

double *draft_place(struct draft *draft, struct zset_item item)
{
    uint64_t hash = store_hash(draft->store, item.member);
    const slot_t *slot = table_find(&draft->by_member, hash, item.member);

    if (slot)
        return &((struct row *)slot_item(*slot))->score;

    struct row *row = add_row(draft, item);
    if (row)
        table_insert(&draft->by_member, draft->store, hash, row);
    return NULL;
}

bool draft_has(const struct draft *draft, struct bytes member)
{
    return table_find(&draft->by_member, store_hash(draft->store, member), member) != NULL;
}

/* ---- The result ---- */

static int compare_lines(const void *first, const void *second)
{
    const struct line *a = first;
    const struct line *b = second;

    if (a->score != b->score)
        return a->score < b->score ? -1 : 1;
    return bytes_compare(member_of(a->row), member_of(b->row));
}

static void reverse(struct line *lines, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        struct line line = lines[i];

        lines[i] = lines[count - 1 - i];
        lines[count - 1 - i] = line;
    }
}

void draft_sort(struct draft *draft)
{
    struct line *lines = lines_of(draft);
    size_t rises = 0;

    for (size_t i = 0; i < draft->count; i++) {
        lines[i].score = lines[i].row->score;
        rises += i > 0 && compare_lines(&lines[i - 1], &lines[i]) < 0;
    }
    /* A snapshot has its items from the last to the first. */
    if (!rises)
        reverse(lines, draft->count);
    else if (rises < draft->count - 1)
        qsort(lines, draft->count, sizeof *lines, compare_lines);
}

struct zset_item draft_item(const struct draft *draft, size_t at)
{
    const struct row *row = lines_of(draft)[at].row;

    return (struct zset_item){member_of(row), row->score};
}

static void store_packed(const struct draft *draft, struct key *key)
{
    size_t size = varint_size(draft->count);

    for (size_t i = 0; i < draft->count; i++)
        size += zset_packed_size(draft_item(draft, i));

    char *at = varint_write(key_put(key, KIND_ZSET_PACKED, size, NO_DEADLINE), draft->count);
    for (size_t i = 0; i < draft->count; i++)
        at = zset_packed_write(at, draft_item(draft, i));
}

static struct ztree *build_tree(const struct draft *draft)
{
    struct ztree *tree = ztree_create(draft->store);

    for (size_t done = 0, count; done < draft->count; done += count) {
        struct zset_item items[ZNODE_MOST_ENTRIES];

        for (count = 0; count < LENGTH_OF(items) && done + count < draft->count; count++)
            items[count] = draft_item(draft, done + count);
        if (!store_has_room(draft->store, 0) || !ztree_extend(tree, items, &count)) {
            ztree_free(tree);
            return NULL;
        }
    }
    return tree;
}

bool draft_store(const struct draft *draft, struct key *key)
{
    if (zset_is_small(draft->store, draft->count, draft->longest)) {
        if (!store_has_room(draft->store, draft->count * draft->longest))
            return false;
        store_packed(draft, key);
        return true;
    }

    struct ztree *tree = build_tree(draft);
    if (!tree)
        return false;
    key_put(key, KIND_ZSET_LARGE, sizeof tree, NO_DEADLINE);
    value_set_root(key->entry, tree);
    return true;
}
