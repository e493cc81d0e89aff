/* Cache traffic on keys of every type that expire and may be evicted, against a model.
 *
 * A read must find what was last written, whole, or nothing. It must find nothing after the
 * deadline, and each key that goes before its deadline is counted, for eviction to answer for. */
#pragma once

#include "tests/support/client.h"

struct cache;

/* The client must have a database to itself. The keys would take about `bytes` in all. */
struct cache *cache_begin(struct client *client, size_t bytes, unsigned seed);

/* One read, write or deletion. The sizes of the values shift with `era`. Deadlines are a moment or
 * an hour away. */
void cache_step(struct cache *cache, unsigned era);

/* Waits out the near deadlines and reads those keys, so that the data then stands still. */
void cache_settle(struct cache *cache);

/* Follows a flush. */
void cache_forget(struct cache *cache);

long long cache_hits(const struct cache *cache);
long long cache_losses(const struct cache *cache);
