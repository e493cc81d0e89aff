/* Where the server's memory is at one moment. INFO and MEMORY STATS both tell from this. */
#pragma once

#include "defrag/usage.h"

struct server;

/* In bytes. */
struct footprint {
    size_t used, peak, startup, resident;
    /* The sum of MEMORY USAGE over all keys. All else that is used is overhead, and that includes
     * unlinked values. Those of a database that is being flushed count until they are freed. */
    size_t dataset;
    size_t tables;
    size_t clients, replicas, backlog, aof;
    size_t scripts;   /* their sources */
    size_t script_vm; /* the interpreter's own */
    struct heap_usage allocator;
};

/* Takes fresh statistics from jemalloc. */
struct footprint footprint_take(struct server *server);

static inline double footprint_ratio(size_t part, size_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

/* What has been taken since the start. */
static inline size_t footprint_net(const struct footprint *footprint)
{
    return footprint->used > footprint->startup ? footprint->used - footprint->startup : 0;
}
