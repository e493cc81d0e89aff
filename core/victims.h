/* Chooses the key to evict.
 *
 * Each choice looks at `maxmemory-samples` more keys, and keeps the 16 best that it has seen in a
 * pool. The pool knows keys by their hashes, so it takes no memory and no move disturbs it. A key
 * is judged again when its turn comes, in case it has been used since. */
#pragma once

#include "core/policy.h"
#include "core/store/keyspace.h"

enum {
    POOL_SIZE = 16,
    SAMPLE_LIMIT = 64,
};

struct candidate {
    int64_t score; /* the higher, the sooner it goes; does not depend on when it was taken */
    uint64_t hash;
    struct keyspace *space;
};

struct victims {
    size_t count;
    struct candidate pool[POOL_SIZE]; /* the best is last */
};

struct server;

/* The key is absent if the policy allows none. Otherwise its name points into its entry. */
struct key victims_choose(struct server *server);
