/* A sorted set in the making, for the length of one command: items are gathered in any order, and
 * then sorted once. It copies its members into pinned memory, so it can replace a key that they
 * came from.
 *
 * When memory runs out it is marked `failed`, and drops all that is added from then on. */
#pragma once

#include "core/base/buffer.h"
#include "core/store/zset.h"

struct draft {
    struct store *store;
    struct draft_block *blocks; /* hold the rows, newest first */
    struct table by_member;     /* the rows from draft_place() */
    struct buffer order;        /* a line for each row */
    size_t count;
    size_t longest; /* member */
    bool failed;
};

void draft_init(struct draft *draft, struct store *store);
void draft_free(struct draft *draft);

/* A zset_visitor, for members that are known to differ. */
void draft_add(void *context, struct zset_item item);

/* For members that may repeat. Adds the item and returns NULL if its member is new. Otherwise
 * returns the score that the member has, for the caller to change. */
double *draft_place(struct draft *draft, struct zset_item item);
/* Whether draft_place() has added the member. */
bool draft_has(const struct draft *draft, struct bytes member);

static inline void draft_prefetch(const struct draft *draft, const struct bytes *members,
                                  size_t count)
{
    table_prefetch(&draft->by_member, draft->store, members, count, 1);
}

void draft_sort(struct draft *draft);
/* In the order of adding, until the draft is sorted. */
struct zset_item draft_item(const struct draft *draft, size_t at);

/* Replaces the key, and any deadline, with a sorted draft that is not empty. False if memory ran
 * out, and then nothing has changed. */
bool draft_store(const struct draft *draft, struct key *key);
