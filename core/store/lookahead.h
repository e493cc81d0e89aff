/* Fetches what the next commands will read, so that their cache misses overlap.
 *
 * Each miss reveals where the next is: a slot, an entry, a root, a node, a bucket or a leaf. So all
 * the *hints* take one step, and by the time the last has, the first one's memory has come.
 *
 * The steps are not spread between the commands. A fetch that misses the TLB holds up what follows
 * it, so it overlaps only with other fetches. */
#pragma once

#include "core/store/keyspace.h"

enum reach {
    REACH_KEY,
    REACH_VALUE,
    REACH_MEMBER,
    REACH_ITEM, /* a member, and the place for its score */
};

struct hint {
    const struct bytes *name;
    const struct bytes *member; /* an item's score comes just before */
    enum reach reach;

    /* What earlier steps have found. */
    uint32_t node;
    uint64_t hash;
    const struct entry *entry; /* most likely the key's, and maybe of any type */
};

/* False if the data fits the processor's cache. */
bool lookahead_pays(const struct keyspace *space);

/* Changes nothing but the hints, which are used up. */
void lookahead(const struct keyspace *space, struct hint *hints, size_t count);
