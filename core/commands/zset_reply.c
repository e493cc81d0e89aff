#include "core/commands/zset_reply.h"

struct listing listing_open(struct reply *reply, size_t count, bool with_scores)
{
    struct listing listing = {reply, LISTING_MEMBERS};

    if (with_scores)
        listing.style = reply->resp3 ? LISTING_PAIRS : LISTING_FLAT;
    reply_array(reply, listing.style == LISTING_FLAT ? 2 * count : count);
    return listing;
}

void listing_add(void *context, struct zset_item item)
{
    const struct listing *listing = context;

    if (listing->style == LISTING_PAIRS)
        reply_array(listing->reply, 2);
    reply_bulk(listing->reply, item.member);
    if (listing->style != LISTING_MEMBERS)
        reply_double(listing->reply, item.score);
}

void zset_reply_draft(struct call *call, const struct draft *draft, bool with_scores)
{
    if (draft->failed) {
        call_fail_memory(call);
        return;
    }

    struct listing listing = listing_open(call->reply, draft->count, with_scores);
    for (size_t i = 0; i < draft->count; i++)
        listing_add(&listing, draft_item(draft, i));
}

void zset_deliver(struct call *call, struct draft *draft, const char *event)
{
    struct key key = call_find(call, call->argv[1]);

    draft_sort(draft);
    if (draft->failed || (draft->count && !draft_store(draft, &key))) {
        call_fail_memory(call);
        return;
    }
    if (draft->count)
        call_changed(call, &key, EVENT_ZSET, event);
    else if (key.entry)
        call_delete(call, &key);
    reply_count(call->reply, draft->count);
}

void zset_shrunk(struct call *call, struct key *key, const char *event)
{
    call_changed(call, key, EVENT_ZSET, event);
    if (!zset_count(key->entry))
        call_delete(call, key);
}
