/* Candidates for eviction.
 *
 * The order of a table's slots is random already, so a sample is just the next few of them. Going
 * on from where the last sample ended, every key comes up once before any comes up twice, and the
 * entries of the next sample can be fetched in the meantime. */
#pragma once

#include "core/store/keyspace.h"

/* How many keys there are to choose from. */
static inline size_t sample_population(const struct keyspace *space, bool with_deadline)
{
    return with_deadline ? space->deadlines : space->table.count;
}

/* Lists `wanted` different entries, or the whole population if that is smaller, and returns how
 * many. Any `*position` will do, and it is advanced. Segments without deadlines cost one look. */
size_t sample_entries(struct keyspace *space, bool with_deadline, uint64_t *position,
                      struct entry **entries, size_t wanted);

/* The key of an entry that had this hash, if there is one. Its name points into the entry. */
struct key sample_find(struct keyspace *space, uint64_t hash);
