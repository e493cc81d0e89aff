/* The largest keys of a keyspace, which no sample of a few hundred would find.
 *
 * A key is weighed whenever its length passes a power of two, and remembered by its hash. So
 * nothing has to be told when one is deleted, and other writes pay nothing. */
#pragma once

#include <stdint.h>

enum {
    GIANTS = 8,
    GIANT_BYTES = 256 << 10, /* at least */
};

struct entry;
struct key;
struct keyspace;

/* Takes the place of the smallest, if the key is large enough. */
void giants_consider(const struct key *key);

/* The key in one of the GIANTS places, or NULL. */
struct entry *giants_get(const struct keyspace *space, unsigned place);
