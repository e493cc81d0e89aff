#include "core/store/entries.h"

#include "core/base/memory.h"
#include "core/base/prefetch.h"

enum {
    BATCH_LIMIT = 256 * 1024,
    /* A zone's pages fit the TLB. Addresses a gigabyte apart share a zone, which does no harm. */
    ZONE_SHIFT = 19,
    ZONES = 2048,
    PREFETCH_AHEAD = 24,
    PREFETCH_BYTES = 320,
};

struct batch {
    const struct entry **found;
    const struct entry **sorted;
    size_t count;
};

static size_t zone_of(const struct entry *entry)
{
    return ((uintptr_t)entry >> ZONE_SHIFT) % ZONES;
}

static void sort_by_zone(const struct batch *batch)
{
    uint32_t places[ZONES + 1] = {0};

    for (size_t i = 0; i < batch->count; i++)
        places[zone_of(batch->found[i]) + 1]++;
    for (size_t zone = 1; zone < ZONES; zone++)
        places[zone] += places[zone - 1];
    for (size_t i = 0; i < batch->count; i++)
        batch->sorted[places[zone_of(batch->found[i])]++] = batch->found[i];
}

/* The first line of an entry tells how much more there is, and where. */
static void prefetch_value(const struct entry *entry)
{
    const char *start = value_has_root(entry) ? value_root(entry) : (const char *)entry;
    size_t size = value_has_root(entry) ? PREFETCH_BYTES : entry_size(entry);

    prefetch_bytes(start, size < PREFETCH_BYTES ? size : PREFETCH_BYTES);
}

static bool visit_batch(const struct batch *batch,
                        bool (*visit)(void *context, const struct entry *entry), void *context)
{
    sort_by_zone(batch);
    for (size_t i = 0; i < batch->count; i++) {
        if (i + PREFETCH_AHEAD < batch->count) {
            __builtin_prefetch(batch->sorted[i + PREFETCH_AHEAD]);
            prefetch_value(batch->sorted[i + PREFETCH_AHEAD / 2]);
        }
        if (!visit(context, batch->sorted[i]))
            return false;
    }
    return true;
}

/* Writes one place beyond what it adds. */
static void gather(struct batch *batch, const struct segment *segment, slot_t flags)
{
    for (const slot_t *slot = segment->slots; slot < segment->slots + segment->size; slot++) {
        batch->found[batch->count] = slot_item(*slot);
        batch->count += *slot && (*slot & flags) == flags;
    }
}

void entries_visit(const struct keyspace *space, slot_t flags,
                   bool (*visit)(void *context, const struct entry *entry), void *context)
{
    const struct table *table = &space->table;
    size_t room = table->count < BATCH_LIMIT ? table->count + 1 : BATCH_LIMIT;
    size_t size = 2 * room * sizeof(void *);
    uint64_t hash = 0;

    if (!table->count)
        return;

    struct batch batch = {.found = must(heap_alloc_pinned(space->store->heap, size))};
    batch.sorted = batch.found + room;
    do {
        batch.count = 0;
        do {
            gather(&batch, table_segment(table, hash), flags);
            hash = segment_end(table_segment(table, hash), hash);
        } while (hash && batch.count + table_segment(table, hash)->count < room);
    } while (visit_batch(&batch, visit, context) && hash);
    heap_free_pinned(space->store->heap, batch.found, size);
}
