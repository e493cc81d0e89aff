#include "core/store/store.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

void store_init(struct store *store, struct heap *heap, struct bytes seed)
{
    store->heap = heap;
    store->random.state = XXH3_64bits(seed.data, seed.len);
    XXH3_generateSecret(store->secret, sizeof store->secret, seed.data, seed.len);
}

uint64_t store_hash(const struct store *store, struct bytes name)
{
    return XXH3_64bits_withSecret(name.data, name.len, store->secret, sizeof store->secret);
}
