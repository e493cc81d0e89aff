/* A small sorted set, packed into its entry: each member and then its score, in order. These do for
 * it what their namesakes in zset_tree.h do for a large one. */
#pragma once

#include "core/store/packed.h"
#include "core/store/zset_item.h"

bool zset_packed_find(const struct entry *entry, struct bytes member, double *score);
size_t zset_packed_rank(const struct entry *entry, const struct zset_bound *bound);
void zset_packed_visit(const struct entry *entry, struct zset_range range, zset_visitor *visit,
                       void *context);

/* The member must be absent, and the key may be. As in Redis, a packed score of -0 becomes 0. */
void zset_packed_insert(struct key *key, struct zset_item item);
void zset_packed_remove(struct key *key, struct bytes member);
void zset_packed_remove_range(struct key *key, size_t first, size_t count);

/* For building a whole run. Writing returns the byte after the item. */
size_t zset_packed_size(struct zset_item item);
char *zset_packed_write(char *at, struct zset_item item);
/* An integer is spelled out in `room`. */
struct zset_item zset_packed_read(const char *at, char room[static INTEGER_TEXT_SIZE]);
