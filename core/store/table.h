/* A hash table of named items, for the keyspace and for large collections.
 *
 * It is an extendible hash. The top `depth` bits of a hash index a directory of segments (see
 * segment.h), and a segment with a smaller depth of its own fills several adjacent places. A
 * segment grows through jemalloc's size classes up to 14 KB and then splits in two; emptying
 * reverses both. No change touches more than two segments, and the table stays near 80% full, at
 * 10 bytes an item. Only the directory doubles, and it is a thousandth of the whole.
 *
 * The table does not own its items. They must be heap objects, and their slots are the engine's
 * slots. Any insertion or removal invalidates pointers to slots. Nothing points into a
 * `struct table`, so it can live in a movable object. */
#pragma once

#include "core/base/prefetch.h"
#include "core/store/segment.h"
#include "core/store/store.h"

struct table_type {
    struct bytes (*name_of)(const void *item);
    /* For items without names, whose owner searches the segments itself. Only a split asks, and it
     * reads the top `depth` bits. */
    uint64_t (*hash_of)(const void *item);
    bool timed;     /* its segments have lanes */
    bool pinned;    /* for bookkeeping that the engine is never shown */
    bool immediate; /* the items are no objects, but numbers that fit where an address does */
};

/* `{.type = type}` is an empty table, and an empty table owns no memory. */
struct table {
    const struct table_type *type;
    size_t count;
    size_t bytes; /* of the segments and the directory */
    uint32_t depth;
    uint32_t deepest; /* segments whose depth is the table's */
    union {
        struct segment only; /* at depth 0 */
        struct segment *directory;
    };
};

/* Only the first of a segment's places keeps its `count` and `urgency` up to date. */
static inline struct segment *table_place(const struct table *table, uint64_t hash)
{
    return table->depth ? &table->directory[hash >> (64 - table->depth)]
                        : (struct segment *)&table->only;
}

static inline struct segment *table_segment(const struct table *table, uint64_t hash)
{
    return table_place(table, hash & ~(UINT64_MAX >> table_place(table, hash)->depth));
}

static inline size_t table_directory_bytes(const struct table *table, const struct heap *heap)
{
    return table->depth ? heap_class_size(heap, sizeof(struct segment) << table->depth) : 0;
}

/* In these `hash` is store_hash() of the item's name. */
slot_t *table_find(const struct table *table, uint64_t hash, struct bytes name);

/* The same, for a caller that can have its `name_of` inlined. */
static inline slot_t *table_find_by(const struct table *table, uint64_t hash, struct bytes name,
                                    struct bytes (*name_of)(const void *item))
{
    if (!table->count)
        return NULL;

    uint16_t tag = (uint16_t)hash;
    for (slot_t *slot = segment_seek(table_place(table, hash), tag);
         *slot && slot_tag(*slot) == tag; slot++)
        if (bytes_equal(name_of(slot_item(*slot)), name))
            return slot;
    return NULL;
}

/* No item of that name may be in the table. */
slot_t *table_insert(struct table *table, struct store *store, uint64_t hash, void *item);
void table_remove(struct table *table, struct store *store, uint64_t hash, slot_t *slot);

/* Puts another item of the same name in the slot. `flags` are four bits for the caller's use. */
static inline void slot_assign(slot_t *slot, const void *item, unsigned flags)
{
    slot_t assigned = (*slot >> SLOT_TAG_SHIFT << SLOT_TAG_SHIFT) | (uintptr_t)item | flags;

    /* Most overwrites leave the entry in place, and during a save a store would copy the page. */
    if (*slot != assigned)
        *slot = assigned;
}

/* Gives a table that owns no memory the shape that `count` items would, so that adding them splits
 * nothing. Trimming takes away the room that went unused. */
void table_reserve(struct table *table, struct store *store, size_t count);
void table_trim(struct table *table, struct store *store);

/* The copy has the same items. `copy` need not be initialised. */
void table_copy(struct table *copy, struct store *store, const struct table *table);

/* Empties the table, first passing each item to `dispose`, unless that is NULL. */
void table_clear(struct table *table, struct store *store,
                 void (*dispose)(struct store *store, void *item));

/* Starts fetching the slots that a search for `hash`, or its insertion, begins with. */
void table_prefetch_home(const struct table *table, uint64_t hash);

/* The item that most likely has this hash, found without reading any. NULL if there is none. */
static inline const void *table_guess(const struct table *table, uint64_t hash)
{
    slot_t slot = table->count ? *segment_seek(table_place(table, hash), (uint16_t)hash) : 0;

    return slot_tag(slot) == (uint16_t)hash ? slot_item(slot) : NULL;
}

enum {
    TABLE_PREFETCH_BYTES = 2 * CACHE_LINE
};

/* Starts fetching the first bytes of such an item, unless it is NULL. */
static inline void table_prefetch_item(const void *item)
{
    if (item) {
        __builtin_prefetch(item);
        __builtin_prefetch((const char *)item + CACHE_LINE);
    }
}

/* Starts fetching the items of these names, which are `stride` apart, so that the cache misses of
 * their lookups overlap. Looks at the first TABLE_PREFETCH_LIMIT. */
enum {
    TABLE_PREFETCH_LIMIT = 32
};
void table_prefetch(const struct table *table, const struct store *store, const struct bytes *names,
                    size_t count, size_t stride);

/* Every item is equally likely. The table must not be empty. */
void *table_sample(const struct table *table, struct random *random);

/* Points all places of the segment of `hash` at its new copy. */
void table_repoint(struct table *table, uint64_t hash, slot_t *slots);
