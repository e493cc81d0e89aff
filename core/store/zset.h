/* Sorted sets, in either form: packed (zset_packed.h) until one passes the store's limits, and from
 * then on a tree (zset_tree.h).
 *
 * Every range comes down to ranks: find those of its bounds, then visit or remove what is between.
 * A NULL entry reads as an empty set. A set that has been emptied is for the caller to delete. */
#pragma once

#include "core/store/keyspace.h"
#include "core/store/zset_item.h"

extern const struct kind_ops zset_packed_ops;
extern const struct kind_ops zset_large_ops;

size_t zset_count(const struct entry *entry);
bool zset_find(const struct entry *entry, struct bytes member, double *score);
/* As table_prefetch(), for searches for these members. Ignores a value of another type. */
void zset_prefetch(const struct entry *entry, const struct bytes *members, size_t count,
                   size_t stride);
/* How many items lie before the bound. */
size_t zset_rank(const struct entry *entry, const struct zset_bound *bound);

/* The range must lie within the set. */
void zset_visit(const struct entry *entry, struct zset_range range, zset_visitor *visit,
                void *context);
void zset_visit_all(const struct entry *entry, zset_visitor *visit, void *context);

/* Visits about `wanted` items, or all of a packed set, and returns the next cursor. 0 starts and
 * ends. A member that is there throughout is met, however its score changes. */
uint64_t zset_scan(const struct entry *entry, uint64_t cursor, size_t wanted, zset_visitor *visit,
                   void *context);

/* Whether a set of `count` members, none longer than `longest`, is packed. */
bool zset_is_small(const struct store *store, size_t count, size_t longest);
/* Announces `count` members, which saves packing them one by one if they are too many. May leave
 * an empty set in place of an absent key. */
void zset_expect(struct key *key, size_t count);

/* These two are false if the set or memory is full, and then no item has changed. */

/* The member must be absent, and the key may be. */
bool zset_insert(struct key *key, struct zset_item item);
/* The item must be present, and `score` must differ from its own. */
bool zset_rescore(struct key *key, struct zset_item item, double score);

/* False if there was no such member. */
bool zset_remove(struct key *key, struct bytes member);
void zset_remove_range(struct key *key, struct zset_range range);
