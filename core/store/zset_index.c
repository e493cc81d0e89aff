#include "core/store/zset_index.h"

enum {
    LEAF_SHIFT = 4,
    PREFIX_SHIFT = LEAF_SHIFT + ZNODE_ID_BITS,
    PREFIXES = 1 << ZINDEX_PREFIX_BITS,
    HASH_TO_PREFIX = 64 - ZINDEX_PREFIX_BITS,
};

static slot_t slot_for(uint64_t hash, uint32_t leaf)
{
    return hash << SLOT_TAG_SHIFT | hash >> HASH_TO_PREFIX << PREFIX_SHIFT |
           (slot_t)leaf << LEAF_SHIFT;
}

static uint32_t leaf_in(slot_t slot)
{
    return slot >> LEAF_SHIFT & ((1U << ZNODE_ID_BITS) - 1);
}

static uint64_t prefix_in(slot_t slot)
{
    return slot >> PREFIX_SHIFT & (PREFIXES - 1);
}

static uint64_t hash_of(const void *item)
{
    return prefix_in((uintptr_t)item) << HASH_TO_PREFIX;
}

struct table zindex_empty(void)
{
    static const struct table_type leaf_numbers = {.hash_of = hash_of, .immediate = true};

    return (struct table){.type = &leaf_numbers};
}

static slot_t *seek(const struct table *index, uint64_t hash)
{
    return segment_seek(table_place(index, hash), (uint16_t)hash);
}

void zindex_prefetch(const struct table *index, uint64_t hash)
{
    if (index->count)
        __builtin_prefetch(segment_home(table_place(index, hash), (uint16_t)hash));
}

uint32_t zindex_guess_leaf(const struct table *index, uint64_t hash)
{
    slot_t slot = index->count ? *seek(index, hash) : 0;

    return slot == slot_for(hash, leaf_in(slot)) ? leaf_in(slot) : 0;
}

void zindex_add(struct table *index, struct store *store, uint64_t hash, uint32_t leaf)
{
    table_insert(index, store, hash, slot_item(slot_for(hash, leaf)));
}

/* The first item from `at` on whose member may have this hash, or else the leaf's count. */
static size_t next_suspect(const struct znode *leaf, size_t at, uint64_t hash)
{
    while (at < leaf->count && znode_marks(leaf)[at].print != (uint8_t)hash)
        at++;
    return at;
}

bool zindex_find(const struct table *index, const struct znodes *nodes, uint64_t hash,
                 struct bytes member, double *score)
{
    if (!index->count)
        return false;
    for (slot_t *slot = seek(index, hash); *slot && slot_tag(*slot) == (uint16_t)hash; slot++) {
        if (*slot != slot_for(hash, leaf_in(*slot)))
            continue;

        const struct znode *leaf = znode_get(nodes, leaf_in(*slot));
        for (size_t at = 0; (at = next_suspect(leaf, at, hash)) < leaf->count; at++) {
            struct zset_item item = znode_item(leaf, at);

            if (bytes_equal(item.member, member)) {
                *score = item.score;
                return true;
            }
        }
    }
    return false;
}

void zindex_move(struct table *index, struct store *store, const struct znode *leaf, size_t first,
                 size_t count, uint32_t to)
{
    uint64_t hashes[ZNODE_MOST_ENTRIES];

    for (size_t i = 0; i < count; i++) {
        hashes[i] = store_hash(store, znode_item(leaf, first + i).member);
        zindex_prefetch(index, hashes[i]);
    }
    for (size_t i = 0; i < count; i++) {
        slot_t *slot = seek(index, hashes[i]);

        while (*slot != slot_for(hashes[i], leaf->id))
            slot++;
        if (to)
            *slot = slot_for(hashes[i], to);
        else
            table_remove(index, store, hashes[i], slot);
    }
}

static void visit_slot(const struct znodes *nodes, slot_t slot, zset_visitor *visit, void *context)
{
    const struct znode *leaf = znode_get(nodes, leaf_in(slot));

    for (size_t at = 0; (at = next_suspect(leaf, at, slot_tag(slot))) < leaf->count; at++) {
        struct zset_item item = znode_item(leaf, at);

        if (slot_for(store_hash(nodes->store, item.member), leaf->id) == slot)
            visit(context, item);
    }
}

/* The cursor is the first prefix that has not been visited. */
uint64_t zindex_scan(const struct table *index, const struct znodes *nodes, uint64_t cursor,
                     size_t wanted, zset_visitor *visit, void *context)
{
    size_t found = 0;

    while (cursor < PREFIXES && found * 2 < wanted) {
        const struct segment *segment = table_segment(index, cursor << HASH_TO_PREFIX);
        uint64_t span = PREFIXES >> segment->depth;
        uint64_t width = span - cursor % span;
        size_t missing = wanted - found;

        if (missing < segment->count && missing * span / segment->count < width)
            width = missing * span / segment->count + 1;
        for (const slot_t *slot = segment->slots; slot < segment->slots + segment->size; slot++) {
            if ((prefix_in(*slot) - cursor < width) & (*slot != 0)) {
                visit_slot(nodes, *slot, visit, context);
                found++;
            }
        }
        cursor += width;
    }
    return cursor < PREFIXES ? cursor : 0;
}
