#include "core/store/store.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

void store_init(struct store *store, struct heap *heap, struct bytes seed)
{
    store->heap = heap;
    store->random.state = XXH3_64bits(seed.data, seed.len);
    XXH3_generateSecret(store->secret, sizeof store->secret, seed.data, seed.len);
}

static void cap(int64_t *members, int64_t *longest)
{
    enum {
        MOST_MEMBERS = 1 << 16,
        LONGEST_MEMBER = 1 << 16,
        MOST_BYTES = 32 << 20
    };

    if (*members > MOST_MEMBERS)
        *members = MOST_MEMBERS;
    if (*longest > LONGEST_MEMBER)
        *longest = LONGEST_MEMBER;
    if (*members * *longest > MOST_BYTES)
        *longest = MOST_BYTES / *members;
}

void store_set_limits(struct store *store, struct packing_limits limits)
{
    cap(&limits.hash_max_listpack_entries, &limits.hash_max_listpack_value);
    cap(&limits.set_max_listpack_entries, &limits.set_max_listpack_value);
    cap(&limits.set_max_intset_entries, &(int64_t){sizeof(int64_t)});
    cap(&limits.zset_max_listpack_entries, &limits.zset_max_listpack_value);
    store->limits = limits;
}

uint64_t store_hash(const struct store *store, struct bytes name)
{
    return XXH3_64bits_withSecret(name.data, name.len, store->secret, sizeof store->secret);
}
