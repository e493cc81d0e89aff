/* What a pass knows about each slab.
 *
 * The census is taken as the pass goes: the first pointer to turn up in an unseen page costs one
 * question to jemalloc, and the answer is recorded for its whole block. Objects are never read.
 *
 * A mark is only a hint. An emptied slab's pages go straight to other classes, marks and all. */
#pragma once

#include "defrag/classes.h"
#include "defrag/pagemap.h"

enum fate {
    FATE_UNSEEN,
    FATE_VICTIM,  /* its objects are to leave */
    FATE_PLUGGED, /* a victim whose holes the plan took, to get at the slabs behind it */
    FATE_KEEPER,  /* its objects stay */
};

/* A slab, or as much of one as can be told from a pointer into it: a block (see classes.h). */
struct slab {
    uintptr_t base;
    size_t bytes;
    size_t holes; /* in all of the slab */
    unsigned class;
};

struct census {
    const struct classes *classes;
    size_t query[3]; /* the MIBs of experimental.utilization.batch_query and .query */
    size_t query_bin[3];
    bool incomplete; /* a mark was lost for want of memory */
    struct pagemap fates;
};

/* False if this jemalloc cannot answer. `census` must be zeroed. */
bool census_open(struct census *census, const struct classes *classes);

/* Stands for the slab of an object that is to stay: just its first byte, with no holes. */
static inline struct slab census_lone(const void *object)
{
    return (struct slab){.base = (uintptr_t)object, .bytes = 1};
}

/* Describes the slabs of up to CENSUS_BATCH live objects. One that has its extent to itself, or
 * whose class is not packable, is lone. Each answer costs a cache miss, and a batch overlaps them.
 */
enum {
    CENSUS_BATCH = 16
};
void census_query(const struct census *census, const void **objects, size_t count,
                  struct slab *slabs);

/* Describes the whole slab of the object that was just allocated, uncached, in a packable class. */
struct slab census_query_latest(const struct census *census, unsigned class, const void *object);

void census_mark(struct census *census, const struct slab *slab, enum fate fate);

static inline enum fate census_fate(const struct census *census, uintptr_t address)
{
    return pagemap_get(&census->fates, address);
}

/* Forgets all marks, and returns the memory that they took. */
size_t census_clear(struct census *census);
