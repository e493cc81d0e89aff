/* What all stored values share: their heap, the hash function and a source of chance. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/random.h"
#include "defrag/heap.h"

enum {
    STORE_SECRET_SIZE = 192
};

struct store {
    struct heap *heap;
    struct random random;
    /* Unknown outside the process, so that nobody can choose keys that collide. */
    unsigned char secret[STORE_SECRET_SIZE];
};

/* The same seed gives the same order of keys and the same samples. */
void store_init(struct store *store, struct heap *heap, struct bytes seed);

uint64_t store_hash(const struct store *store, struct bytes name);
