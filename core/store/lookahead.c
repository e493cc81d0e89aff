#include "core/store/lookahead.h"

#include "core/base/prefetch.h"

enum {
    CACHED_BYTES = 512 * 1024,
    /* From here on the processor fetches ahead by itself. */
    PACKED_BYTES = 1024,
    ROOT_BYTES = 2 * CACHE_LINE,
};

bool lookahead_pays(const struct keyspace *space)
{
    return space->store->heap->movable_bytes >= CACHED_BYTES;
}

/* True if there is a member to go on to. */
static bool fetch_value(const struct hint *hint)
{
    const struct entry *entry = hint->entry;

    if (value_has_root(entry)) {
        prefetch_bytes(value_root(entry), ROOT_BYTES);
        return hint->reach >= REACH_MEMBER && value_ops(entry)->prefetch;
    }

    size_t size = entry_size(entry);
    if (size > TABLE_PREFETCH_BYTES)
        prefetch_bytes((const char *)entry + TABLE_PREFETCH_BYTES,
                       (size < PACKED_BYTES ? size : PACKED_BYTES) - TABLE_PREFETCH_BYTES);
    return false;
}

void lookahead(const struct keyspace *space, struct hint *hints, size_t count)
{
    const struct table *table = &space->table;
    size_t inside = 0;

    /* A lone key has nothing to overlap with. */
    if (count < 2)
        return;
    /* A loop that only fetches has the most misses under way at once. */
    for (size_t i = 0; i < count; i++)
        hints[i].hash = store_hash(space->store, *hints[i].name);
    for (size_t i = 0; i < count; i++)
        table_prefetch_home(table, hints[i].hash);
    for (size_t i = 0; i < count; i++)
        hints[i].entry = table_guess(table, hints[i].hash);
    for (size_t i = 0; i < count; i++)
        table_prefetch_item(hints[i].entry);
    for (size_t i = 0; i < count; i++)
        if (hints[i].entry && hints[i].reach >= REACH_VALUE && fetch_value(&hints[i]))
            hints[inside++] = hints[i];
    for (unsigned step = 0; step < VALUE_PREFETCH_STEPS && inside > 1; step++)
        for (size_t i = 0; i < inside; i++)
            value_ops(hints[i].entry)
                ->prefetch(space->store, value_root(hints[i].entry), &hints[i], step);
}
