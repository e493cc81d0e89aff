/* How the sorted-set commands deliver items: in a reply, or to another key. */
#pragma once

#include "core/commands/call.h"
#include "core/store/zset_draft.h"

enum listing_style {
    LISTING_MEMBERS,
    LISTING_FLAT,  /* member, score, member, score */
    LISTING_PAIRS, /* an array for each item */
};

struct listing {
    struct reply *reply;
    enum listing_style style;
};

/* Opens an array of `count` items, with scores in pairs for RESP3 and flat for RESP2. */
struct listing listing_open(struct reply *reply, size_t count, bool with_scores);
/* A zset_visitor, whose context is a listing. */
void listing_add(void *context, struct zset_item item);

/* Replies with the items in their present order. */
void zset_reply_draft(struct call *call, const struct draft *draft, bool with_scores);
/* Makes the draft the value of the first argument, or deletes that key if the draft is empty, and
 * replies with its count. */
void zset_deliver(struct call *call, struct draft *draft, const char *event);

/* Announces that members have been removed, and deletes the key if none is left. */
void zset_shrunk(struct call *call, struct key *key, const char *event);
