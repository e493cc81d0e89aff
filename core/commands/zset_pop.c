/* Members that the client does not name: those at either end of a sorted set, or any at random. */
#include "core/commands/blocking.h"
#include "core/commands/zset_reply.h"

/* ---- From the ends ---- */

static struct zset_range end_of(const struct entry *entry, bool highest, int64_t wanted)
{
    size_t all = zset_count(entry);
    size_t count = (size_t)wanted < all ? (size_t)wanted : all;

    return (struct zset_range){highest ? all - count : 0, count, highest};
}

/* The array for the items must be open. */
static void take(struct call *call, struct key *key, struct zset_range range,
                 enum listing_style style)
{
    char digits[INTEGER_TEXT_SIZE];
    struct bytes effect[] = {range.reverse ? WORD("ZPOPMAX") : WORD("ZPOPMIN"), key->name,
                             number_format((int64_t)range.count, digits)};

    if (!range.count)
        return;
    zset_visit(key->entry, range, listing_add, &(struct listing){call->reply, style});
    zset_remove_range(key, range);
    zset_shrunk(call, key, range.reverse ? "zpopmax" : "zpopmin");
    call_state(call, range.count > 1 ? 3 : 2, effect);
}

static void pop(struct call *call, bool highest)
{
    int64_t wanted = 1;
    struct key key;

    if (call->argc > 3) {
        call_fail_syntax(call);
        return;
    }
    if (call->argc == 3 && !call_integer_in(call, call->argv[2], 0, INT64_MAX,
                                            "ERR value is out of range, must be positive", &wanted))
        return;
    if (!call_write(call, call->argv[1], TYPE_ZSET, &key))
        return;

    struct zset_range range = end_of(key.entry, highest, wanted);
    bool in_pairs = call->argc == 3 && call->reply->resp3;
    reply_array(call->reply, in_pairs ? range.count : 2 * range.count);
    take(call, &key, range, in_pairs ? LISTING_PAIRS : LISTING_FLAT);
}

static void zpopmin(struct call *call)
{
    pop(call, false);
}

static void zpopmax(struct call *call)
{
    pop(call, true);
}

/* A pop from the first of several keys that is present. */
struct choice {
    size_t first_key;
    size_t keys;
    bool highest;
    int64_t count; /* 0 for one item, with no array of its own */
    bool waits;
    int64_t timeout_ms;
};

static void pop_first_present(struct call *call, const struct choice *choice)
{
    struct key key = {0};

    for (size_t i = 0; i < choice->keys && !key.entry; i++)
        if (!call_write(call, call->argv[choice->first_key + i], TYPE_ZSET, &key))
            return;
    if (!key.entry) {
        if (!choice->waits ||
            !blocking_wait(call, choice->first_key, choice->keys, TYPE_ZSET, choice->timeout_ms))
            reply_null_array(call->reply);
        return;
    }

    struct zset_range range = end_of(key.entry, choice->highest, choice->count ? choice->count : 1);
    reply_array(call->reply, choice->count ? 2 : 3);
    reply_bulk(call->reply, key.name);
    if (choice->count)
        reply_array(call->reply, range.count);
    take(call, &key, range, choice->count ? LISTING_PAIRS : LISTING_FLAT);
}

static void pop_or_wait(struct call *call, bool highest)
{
    struct choice choice = {1, call->argc - 2, highest, .waits = true};

    if (blocking_parse_timeout(call, call->argv[call->argc - 1], &choice.timeout_ms))
        pop_first_present(call, &choice);
}

static void bzpopmin(struct call *call)
{
    pop_or_wait(call, false);
}

static void bzpopmax(struct call *call)
{
    pop_or_wait(call, true);
}

/* The number of keys is at `argv[at]`. */
static bool parse_choice(struct call *call, size_t at, struct choice *choice)
{
    const struct bytes *argv = call->argv;
    int64_t keys;

    if (!call_integer_in(call, argv[at], 1, INT64_MAX, "ERR numkeys should be greater than 0",
                         &keys))
        return false;
    choice->first_key = at + 1;
    choice->keys = (size_t)keys;
    choice->count = 1;
    at += choice->keys + 1;
    if (at >= call->argc || (!bytes_is(argv[at], "min") && !bytes_is(argv[at], "max")))
        return call_fail_syntax(call);
    choice->highest = bytes_is(argv[at++], "max");
    if (at + 1 < call->argc && bytes_is(argv[at], "count")) {
        if (!call_integer_in(call, argv[at + 1], 1, INT64_MAX, "ERR count should be greater than 0",
                             &choice->count))
            return false;
        at += 2;
    }
    return at == call->argc || call_fail_syntax(call);
}

static void zmpop(struct call *call)
{
    struct choice choice = {0};

    if (parse_choice(call, 1, &choice))
        pop_first_present(call, &choice);
}

static void bzmpop(struct call *call)
{
    struct choice choice = {.waits = true};

    if (parse_choice(call, 2, &choice) &&
        blocking_parse_timeout(call, call->argv[1], &choice.timeout_ms))
        pop_first_present(call, &choice);
}

/* ---- At random ---- */

enum {
    /* Drawing one item costs about as much as passing this many. */
    DRAW_COST = 16,
    SHORTEST_BULK = sizeof "$0\r\n\r\n" - 1,
};

static void draw(struct call *call, const struct entry *entry, zset_visitor *visit, void *context)
{
    size_t rank = random_below(&call->server->store.random, zset_count(entry));

    zset_visit(entry, (struct zset_range){.first = rank, .count = 1}, visit, context);
}

/* Nothing but the client's word bounds this reply, so it is held to proto-max-bulk-len. */
static void draw_with_repeats(struct call *call, const struct entry *entry, size_t count,
                              bool with_scores)
{
    struct reply *reply = call->reply;
    size_t limit = (size_t)call->server->config.proto_max_bulk_len;
    size_t mark = reply_mark(reply);
    struct listing listing = listing_open(reply, count, with_scores);

    for (; count && !reply->buffer.failed; count--) {
        if (count > limit / SHORTEST_BULK || reply_mark(reply) - mark > limit) {
            buffer_truncate(&reply->buffer, mark);
            call_fail(call, "ERR value is out of range");
            return;
        }
        draw(call, entry, listing_add, &listing);
    }
}

struct selection {
    struct listing listing;
    struct random *random;
    size_t wanted;
    size_t unseen;
};

static void select_item(void *context, struct zset_item item)
{
    struct selection *selection = context;

    if (random_below(selection->random, selection->unseen--) < selection->wanted) {
        selection->wanted--;
        listing_add(&selection->listing, item);
    }
}

static void keep_if_new(void *draft, struct zset_item item)
{
    draft_place(draft, item);
}

static void draw_few(struct call *call, const struct entry *entry, size_t count, bool with_scores)
{
    struct draft drawn;

    draft_init(&drawn, &call->server->store);
    while (drawn.count < count && !drawn.failed)
        draw(call, entry, keep_if_new, &drawn);
    zset_reply_draft(call, &drawn, with_scores);
    draft_free(&drawn);
}

static void draw_distinct(struct call *call, const struct entry *entry, size_t count,
                          bool with_scores)
{
    struct selection selection = {.random = &call->server->store.random};

    selection.unseen = zset_count(entry);
    selection.wanted = count < selection.unseen ? count : selection.unseen;
    if (selection.wanted * DRAW_COST < selection.unseen && entry->kind == KIND_ZSET_LARGE) {
        draw_few(call, entry, count, with_scores);
        return;
    }
    selection.listing = listing_open(call->reply, selection.wanted, with_scores);
    zset_visit_all(entry, select_item, &selection);
}

static bool parse_draws(struct call *call, int64_t *count)
{
    if (!call_integer_in(call, call->argv[2], -INT64_MAX, INT64_MAX, NULL, count))
        return false;
    if (call->argc == 3)
        return true;
    if (call->argc > 4 || !bytes_is(call->argv[3], "withscores"))
        return call_fail_syntax(call);
    return (*count >= -INT64_MAX / 2 && *count <= INT64_MAX / 2) ||
           call_fail(call, "ERR value is out of range");
}

static void zrandmember(struct call *call)
{
    bool counted = call->argc > 2;
    int64_t count = 0;
    struct key key;

    if ((counted && !parse_draws(call, &count)) || !call_read(call, call->argv[1], TYPE_ZSET, &key))
        return;
    if (!counted && !key.entry)
        reply_null(call->reply);
    else if (!counted)
        draw(call, key.entry, listing_add, &(struct listing){call->reply, LISTING_MEMBERS});
    else if (!key.entry)
        reply_array(call->reply, 0);
    else if (count < 0)
        draw_with_repeats(call, key.entry, (size_t)-count, call->argc == 4);
    else
        draw_distinct(call, key.entry, (size_t)count, call->argc == 4);
}

enum {
    POPS = COMMAND_WRITE | COMMAND_FAST
};

static const struct command rows[] = {
    {"zpopmin", zpopmin, -2, POPS, ONE_KEY, "key [count]",
     "Takes the members with the lowest scores."},
    {"zpopmax", zpopmax, -2, POPS, ONE_KEY, "key [count]",
     "Takes the members with the highest scores."},
    {"zmpop", zmpop, -4, COMMAND_WRITE, COUNTED_KEYS(1),
     "numkeys key [key ...] <MIN | MAX> [COUNT count]",
     "Takes members from one end of the first sorted set that has any."},
    {"bzpopmin", bzpopmin, -3, POPS | COMMAND_BLOCKING, KEYS(1, -2, 1), "key [key ...] timeout",
     "Takes the lowest member of the first sorted set that has any, or waits for one."},
    {"bzpopmax", bzpopmax, -3, POPS | COMMAND_BLOCKING, KEYS(1, -2, 1), "key [key ...] timeout",
     "Takes the highest member of the first sorted set that has any, or waits for one."},
    {"bzmpop", bzmpop, -5, COMMAND_WRITE | COMMAND_BLOCKING, COUNTED_KEYS(2),
     "timeout numkeys key [key ...] <MIN | MAX> [COUNT count]",
     "The same as ZMPOP, but waits for a member."},
    {"zrandmember", zrandmember, -2, COMMAND_READONLY, ONE_KEY, "key [count [WITHSCORES]]",
     "Members at random, which may repeat if the count is negative."},
};

COMMAND_FAMILY(zset_pop_commands, "sorted-set", rows);
