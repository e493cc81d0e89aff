/* The values of maxmemory-policy. */
#pragma once

#include "core/store/usage.h"

/* Which key is the better one to evict. */
enum victim_order {
    ORDER_NONE, /* evict nothing */
    ORDER_RANDOM,
    ORDER_USAGE,
    ORDER_DEADLINE,
};

// clang-format off
/*    name               order           usage measure    only keys with a deadline */
#define FOR_EACH_POLICY(X)                                          \
    X("volatile-lru",    ORDER_USAGE,    USAGE_ACCESSED,  true)     \
    X("volatile-lfu",    ORDER_USAGE,    USAGE_FREQUENCY, true)     \
    X("volatile-random", ORDER_RANDOM,   USAGE_ACCESSED,  true)     \
    X("volatile-ttl",    ORDER_DEADLINE, USAGE_ACCESSED,  true)     \
    X("volatile-lrm",    ORDER_USAGE,    USAGE_MODIFIED,  true)     \
    X("allkeys-lru",     ORDER_USAGE,    USAGE_ACCESSED,  false)    \
    X("allkeys-lfu",     ORDER_USAGE,    USAGE_FREQUENCY, false)    \
    X("allkeys-random",  ORDER_RANDOM,   USAGE_ACCESSED,  false)    \
    X("allkeys-lrm",     ORDER_USAGE,    USAGE_MODIFIED,  false)    \
    X("noeviction",      ORDER_NONE,     USAGE_ACCESSED,  false)
// clang-format on

struct policy {
    const char *name;
    enum victim_order order;
    enum usage_measure measure;
    bool volatile_only;
};
