#include "core/store/table.h"

#include "core/base/memory.h"

enum {
    /* No segment holds more, which bounds the runs that are built on the stack. */
    RUN_LIMIT = SEGMENT_FULL_SIZE,
    /* Two halves merge well below the count at which they split, so that neither repeats. */
    MERGE_COUNT = SEGMENT_FULL_SIZE * 5 / 8,
    /* A mean this far below the count that splits a segment leaves few to chance. */
    RESERVED_COUNT = SEGMENT_FULL_SIZE * 13 / 16,
    PREFETCH_AHEAD = 12,
};

static void *allocate(struct table *table, struct store *store, size_t size)
{
    table->bytes += heap_class_size(store->heap, size);
    return must(table->type->pinned ? heap_alloc_pinned(store->heap, size)
                                    : heap_alloc(store->heap, size));
}

static void release(struct table *table, struct store *store, void *memory, size_t size)
{
    table->bytes -= heap_class_size(store->heap, size);
    if (table->type->pinned)
        heap_free_pinned(store->heap, memory, size);
    else
        heap_free(store->heap, memory, size);
}

/* ---- The directory ---- */

static size_t places_of(const struct table *table, const struct segment *segment)
{
    return (size_t)1 << (table->depth - segment->depth);
}

static void install(struct table *table, uint64_t hash, struct segment segment)
{
    struct segment *first = table_place(table, hash & ~(UINT64_MAX >> segment.depth));

    for (size_t i = 0; i < places_of(table, &segment); i++)
        first[i] = segment;
}

static void set_depth(struct table *table, struct store *store, uint32_t depth)
{
    struct table old = *table;

    table->depth = depth;
    table->deepest = 0;
    if (depth)
        table->directory = allocate(table, store, sizeof(struct segment) << depth);
    for (uint64_t i = 0; i < UINT64_C(1) << depth; i++) {
        uint64_t hash = i << (63 - depth) << 1; /* in two steps, since depth may be 0 */

        *table_place(table, hash) = *table_place(&old, hash);
        table->deepest += table_place(table, hash)->depth == depth;
    }
    if (old.depth)
        release(table, store, old.directory, sizeof(struct segment) << old.depth);
}

void table_repoint(struct table *table, uint64_t hash, slot_t *slots)
{
    struct segment segment = *table_segment(table, hash);

    segment.slots = slots;
    install(table, hash, segment);
}

/* ---- Remaking segments ---- */

struct run {
    size_t count;
    uint64_t lanes[SEGMENT_LANES];
    slot_t slots[RUN_LIMIT + 1];
};

static void dissolve(struct table *table, struct store *store, const struct segment *segment,
                     struct run *run)
{
    run->count = segment_gather(segment, run->slots);
    for (size_t i = 0; table->type->timed && i < SEGMENT_LANES; i++)
        run->lanes[i] = segment->slots ? segment_lanes(segment)[i] : 0;
    if (segment->slots)
        release(table, store, segment->slots, segment_words(segment) * sizeof(slot_t));
}

static void build(struct table *table, struct store *store, uint64_t hash, unsigned depth,
                  const struct run *run, size_t at_least)
{
    struct segment segment = segment_shape(store->heap, run->slots, run->count, at_least,
                                           table->type->timed ? SEGMENT_LANES : 0);

    segment.depth = (uint8_t)depth;
    segment.slots = allocate(table, store, segment_words(&segment) * sizeof(slot_t));
    segment_lay_out(&segment, run->slots);
    for (size_t i = 0; i < segment.lanes; i++) {
        segment_lanes(&segment)[i] = run->lanes[i];
        if (run->lanes[i] > segment.urgency)
            segment.urgency = run->lanes[i];
    }
    install(table, hash, segment);
}

static void resize(struct table *table, struct store *store, uint64_t hash, size_t at_least)
{
    const struct segment *segment = table_segment(table, hash);
    struct run run;

    dissolve(table, store, segment, &run);
    build(table, store, hash, segment->depth, &run, at_least);
}

static uint64_t hash_of(const struct table *table, const struct store *store, const void *item)
{
    const struct table_type *type = table->type;

    return type->hash_of ? type->hash_of(item) : store_hash(store, type->name_of(item));
}

/* The one change that reads the items: it needs one more bit of each hash. */
static void split(struct table *table, struct store *store, uint64_t hash)
{
    unsigned depth = table_segment(table, hash)->depth + 1U;
    uint64_t bit = UINT64_C(1) << (64 - depth);
    struct run low;
    struct run high;

    if (depth > table->depth)
        set_depth(table, store, depth);
    dissolve(table, store, table_segment(table, hash), &low);

    size_t count = low.count;
    low.count = high.count = 0;
    for (size_t i = 0; i < count; i++) {
        slot_t slot = low.slots[i];

        if (i + PREFETCH_AHEAD < count && !table->type->immediate)
            __builtin_prefetch(slot_item(low.slots[i + PREFETCH_AHEAD]));

        bool is_high = hash_of(table, store, slot_item(slot)) & bit;
        low.slots[low.count] = high.slots[high.count] = slot;
        low.count += !is_high;
        high.count += is_high;
    }
    memcpy(high.lanes, low.lanes, sizeof low.lanes);
    build(table, store, hash & ~bit, depth, &low, 0);
    build(table, store, hash | bit, depth, &high, 0);
    table->deepest += depth == table->depth ? 2 : 0;
}

static void merge_runs(struct run *into, const struct run *other)
{
    size_t mine = into->count;
    size_t theirs = other->count;

    into->count += theirs;
    while (theirs) {
        bool take_mine = mine && into->slots[mine - 1] > other->slots[theirs - 1];
        size_t last = mine + theirs - 1;

        into->slots[last] = take_mine ? into->slots[--mine] : other->slots[--theirs];
    }
}

static bool merge(struct table *table, struct store *store, uint64_t hash)
{
    const struct segment *segment = table_segment(table, hash);
    unsigned depth = segment->depth;

    if (!depth || segment->count > MERGE_COUNT)
        return false;

    const struct segment *sibling = table_segment(table, hash ^ UINT64_C(1) << (64 - depth));
    if (sibling->depth != depth || segment->count + sibling->count > MERGE_COUNT)
        return false;

    struct run run;
    struct run other;
    dissolve(table, store, segment, &run);
    dissolve(table, store, sibling, &other);
    merge_runs(&run, &other);
    for (size_t i = 0; table->type->timed && i < SEGMENT_LANES; i++)
        if (other.lanes[i] > run.lanes[i])
            run.lanes[i] = other.lanes[i];
    build(table, store, hash, depth - 1, &run, 0);
    table->deepest -= depth == table->depth ? 2 : 0;
    if (!table->deepest)
        set_depth(table, store, depth - 1);
    return true;
}

/* ---- Items ---- */

slot_t *table_find(const struct table *table, uint64_t hash, struct bytes name)
{
    return table_find_by(table, hash, name, table->type->name_of);
}

slot_t *table_insert(struct table *table, struct store *store, uint64_t hash, void *item)
{
    for (;;) {
        struct segment *segment = table_segment(table, hash);
        slot_t *slot = segment->count < RUN_LIMIT
                           ? segment_insert(segment, hash << SLOT_TAG_SHIFT | (uintptr_t)item)
                           : NULL;

        if (slot) {
            table->count++;
            return slot;
        }
        if (segment_words(segment) < SEGMENT_FULL_SIZE)
            resize(table, store, hash, segment->size + 1U);
        else
            split(table, store, hash);
    }
}

void table_remove(struct table *table, struct store *store, uint64_t hash, slot_t *slot)
{
    segment_remove(table_segment(table, hash), slot);
    if (--table->count == 0) {
        table_clear(table, store, NULL);
        return;
    }
    while (merge(table, store, hash))
        continue;
    if (segment_is_sparse(table_segment(table, hash)))
        resize(table, store, hash, 0);
}

void table_reserve(struct table *table, struct store *store, size_t count)
{
    struct run none;
    uint32_t depth = 0;

    if (table->bytes || count <= RESERVED_COUNT)
        return;
    while (count >> depth > RESERVED_COUNT)
        depth++;
    memset(&none, 0, offsetof(struct run, slots));
    set_depth(table, store, depth);
    table->deepest = UINT32_C(1) << depth;
    for (uint64_t i = 0; i < table->deepest; i++)
        build(table, store, i << (64 - depth), depth, &none,
              (count >> depth) * (SEGMENT_FULL_SIZE - SEGMENT_LANES) / RESERVED_COUNT);
}

void table_trim(struct table *table, struct store *store)
{
    uint64_t hash = 0;

    if (!table->count) {
        table_clear(table, store, NULL);
        return;
    }
    do {
        while (merge(table, store, hash))
            continue;
        if (table_segment(table, hash)->count < table_segment(table, hash)->homes / 2)
            resize(table, store, hash, 0);
        hash = segment_end(table_segment(table, hash), hash);
    } while (hash);
}

void table_clear(struct table *table, struct store *store,
                 void (*dispose)(struct store *store, void *item))
{
    const struct segment *segment = table_place(table, 0);
    const struct segment *end = segment + ((size_t)1 << table->depth);
    struct run run;

    for (; segment < end; segment += places_of(table, segment)) {
        dissolve(table, store, segment, &run);
        for (size_t i = 0; dispose && i < run.count; i++) {
            if (i + PREFETCH_AHEAD < run.count)
                __builtin_prefetch(slot_item(run.slots[i + PREFETCH_AHEAD]));
            dispose(store, slot_item(run.slots[i]));
        }
    }
    if (table->depth)
        release(table, store, table->directory, sizeof(struct segment) << table->depth);
    *table = (struct table){.type = table->type};
}

void table_copy(struct table *copy, struct store *store, const struct table *table)
{
    size_t places = (size_t)1 << table->depth;

    *copy = *table;
    copy->bytes = 0;
    if (table->depth)
        copy->directory = allocate(copy, store, places * sizeof(struct segment));
    for (size_t i = 0; i < places && table->count;) {
        struct segment segment = table_place(table, 0)[i];
        size_t size = segment_words(&segment) * sizeof(slot_t);

        segment.slots = memcpy(allocate(copy, store, size), segment.slots, size);
        for (size_t end = i + places_of(table, &segment); i < end; i++)
            table_place(copy, 0)[i] = segment;
    }
}

void table_prefetch_home(const struct table *table, uint64_t hash)
{
    if (!table->depth)
        return;

    const slot_t *home = segment_home(table_place(table, hash), (uint16_t)hash);
    __builtin_prefetch(home);
    __builtin_prefetch(home + CACHE_LINE / sizeof *home);
}

void table_prefetch(const struct table *table, const struct store *store, const struct bytes *names,
                    size_t count, size_t stride)
{
    uint64_t hashes[TABLE_PREFETCH_LIMIT];

    /* A single segment's items are few enough to be in the cache if they are in use. */
    if (!table->depth || count < 2)
        return;
    if (count > TABLE_PREFETCH_LIMIT)
        count = TABLE_PREFETCH_LIMIT;
    for (size_t i = 0; i < count; i++) {
        hashes[i] = store_hash(store, names[i * stride]);
        table_prefetch_home(table, hashes[i]);
    }
    for (size_t i = 0; i < count; i++)
        table_prefetch_item(table_guess(table, hashes[i]));
}

/* Draws a place and a position until they name an item. Each item has exactly one such pair. */
void *table_sample(const struct table *table, struct random *random)
{
    for (;;) {
        uint64_t hash = random_next(random);
        const struct segment *segment = table_segment(table, hash);
        size_t positions =
            table->depth && segment->size < SEGMENT_FULL_SIZE ? SEGMENT_FULL_SIZE : segment->size;
        size_t position = random_below(random, positions);

        if (segment == table_place(table, hash) && position < segment->size &&
            segment->slots[position])
            return slot_item(segment->slots[position]);
    }
}
