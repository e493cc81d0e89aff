/* What all stored values share: their heap, the hash function and a source of chance. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/random.h"
#include "defrag/heap.h"

enum {
    STORE_SECRET_SIZE = 192
};

/* Up to these a collection is packed into its entry. Each is the option of the same name. */
struct packing_limits {
    int64_t hash_max_listpack_entries;
    int64_t hash_max_listpack_value;
    int64_t list_max_listpack_size;
    int64_t set_max_intset_entries;
    int64_t set_max_listpack_entries;
    int64_t set_max_listpack_value;
    int64_t zset_max_listpack_entries;
    int64_t zset_max_listpack_value;
};

struct store {
    struct heap *heap;
    struct packing_limits limits;
    struct reaper *reaper; /* may be NULL if nothing is freed lazily */
    bool lazy_overwrites;
    /* Of all keyspaces. */
    size_t keys;
    size_t directory_bytes;
    struct random random;
    /* Unknown outside the process, so that nobody can choose keys that collide. */
    unsigned char secret[STORE_SECRET_SIZE];
};

/* The same seed gives the same order of keys and the same samples. */
void store_init(struct store *store, struct heap *heap, struct bytes seed);

/* An entry's allocation must not fail, so limits that would let one grow very large are lowered. */
void store_set_limits(struct store *store, struct packing_limits limits);

uint64_t store_hash(const struct store *store, struct bytes name);

/* Whether `size` more bytes of data can be stored. See heap_has_room(). */
static inline bool store_has_room(const struct store *store, size_t size)
{
    return heap_has_room(store->heap, &store->heap->movable, size);
}
