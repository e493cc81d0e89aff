/* Ranges of a sorted set: by rank, by score, and by member. */
#include "core/base/double.h"
#include "core/commands/zset_reply.h"

enum measure {
    BY_RANK,
    BY_SCORE,
    BY_LEX,
};

/* One end of a range, as the client gave it. */
struct end {
    enum {
        END_INDEX, /* which counts from the last item if it is negative */
        END_BOUND,
        END_BELOW_ALL,
        END_ABOVE_ALL,
    } kind;
    int64_t index;
    struct zset_bound bound;
};

struct query {
    enum measure measure;
    bool reverse;
    bool with_scores;
    bool stores;
    int64_t offset;
    int64_t limit; /* none if negative */
    struct end low;
    struct end high;
};

/* ---- From arguments to ranks ---- */

static bool take_prefix(struct bytes *text, char prefix)
{
    if (!text->len || text->data[0] != prefix)
        return false;
    *text = (struct bytes){text->data + 1, text->len - 1};
    return true;
}

static bool parse_end(struct call *call, enum measure measure, struct bytes text, bool is_high,
                      struct end *end)
{
    if (measure == BY_RANK) {
        end->kind = END_INDEX;
        return call_integer(call, text, &end->index);
    }

    bool is_open = take_prefix(&text, '(');
    end->kind = END_BOUND;
    end->bound.after = is_high != is_open;
    end->bound.order = measure == BY_SCORE ? ZSET_BY_SCORE : ZSET_BY_MEMBER;
    if (measure == BY_SCORE)
        return double_parse_loosely(text, &end->bound.item.score) ||
               call_fail(call, "ERR min or max is not a float");
    if (is_open || take_prefix(&text, '['))
        end->bound.item.member = text;
    else if (bytes_is(text, "-"))
        end->kind = END_BELOW_ALL;
    else if (bytes_is(text, "+"))
        end->kind = END_ABOVE_ALL;
    else
        return call_fail(call, "ERR min or max not valid string range item");
    return true;
}

/* The ends are at `argv[at]` and after it. A reverse range gives its bounds from the top down. */
static bool parse_ends(struct call *call, struct query *query, size_t at)
{
    bool swapped = query->reverse && query->measure != BY_RANK;

    return parse_end(call, query->measure, call->argv[at + swapped], false, &query->low) &&
           parse_end(call, query->measure, call->argv[at + !swapped], true, &query->high);
}

/* How many items lie before an end. */
static size_t locate(const struct entry *entry, const struct end *end, bool is_high)
{
    size_t count = zset_count(entry);

    if (end->kind == END_BOUND)
        return zset_rank(entry, &end->bound);
    if (end->kind != END_INDEX)
        return end->kind == END_BELOW_ALL ? 0 : count;

    int64_t index = end->index < 0 ? end->index + (int64_t)count : end->index;
    if (index < 0)
        return 0;
    return (size_t)index < count ? (size_t)index + is_high : count;
}

static struct zset_range range_of(const struct entry *entry, const struct query *query)
{
    size_t first = locate(entry, &query->low, false);
    size_t end = locate(entry, &query->high, true);
    struct zset_range range = {first, end > first ? end - first : 0, query->reverse};

    if (query->measure == BY_RANK) {
        if (range.reverse)
            range.first = zset_count(entry) - end;
        return range;
    }

    /* As unsigned numbers, a negative offset skips everything and a negative limit cuts nothing. */
    size_t skipped = (size_t)query->offset;
    if (skipped >= range.count)
        return (struct zset_range){0};
    range.count -= skipped;
    if ((size_t)query->limit < range.count)
        range.count = (size_t)query->limit;
    range.first = range.reverse ? end - skipped - range.count : first + skipped;
    return range;
}

/* ---- Reading ---- */

/* `is_general` for the commands that take their measure and direction as options. */
static bool parse_option(struct call *call, struct query *query, bool is_general, size_t *at)
{
    struct bytes word = call->argv[(*at)++];

    if (bytes_is(word, "limit") && *at + 1 < call->argc) {
        *at += 2;
        return call_integer(call, call->argv[*at - 2], &query->offset) &&
               call_integer(call, call->argv[*at - 1], &query->limit);
    }
    if (!query->stores && bytes_is(word, "withscores"))
        query->with_scores = true;
    else if (is_general && !query->reverse && bytes_is(word, "rev"))
        query->reverse = true;
    else if (is_general && query->measure == BY_RANK && bytes_is(word, "byscore"))
        query->measure = BY_SCORE;
    else if (is_general && query->measure == BY_RANK && bytes_is(word, "bylex"))
        query->measure = BY_LEX;
    else
        return call_fail_syntax(call);
    return true;
}

static bool parse_query(struct call *call, struct query *query, size_t ends)
{
    bool is_general = query->measure == BY_RANK && !query->reverse;

    query->limit = -1;
    for (size_t at = ends + 2; at < call->argc;)
        if (!parse_option(call, query, is_general, &at))
            return false;
    if (query->measure == BY_RANK && query->limit != -1)
        return call_fail(call, "ERR syntax error, LIMIT is only supported in combination with "
                               "either BYSCORE or BYLEX");
    if (query->measure == BY_LEX && query->with_scores)
        return call_fail(call,
                         "ERR syntax error, WITHSCORES not supported in combination with BYLEX");
    return parse_ends(call, query, ends);
}

static void list_range(struct call *call, enum measure measure, bool reverse)
{
    struct query query = {.measure = measure, .reverse = reverse};
    struct key key;

    if (!parse_query(call, &query, 2) || !call_read(call, call->argv[1], TYPE_ZSET, &key))
        return;

    struct zset_range range = range_of(key.entry, &query);
    struct listing listing = listing_open(call->reply, range.count, query.with_scores);
    zset_visit(key.entry, range, listing_add, &listing);
}

static void zrange(struct call *call)
{
    list_range(call, BY_RANK, false);
}

static void zrevrange(struct call *call)
{
    list_range(call, BY_RANK, true);
}

static void zrangebyscore(struct call *call)
{
    list_range(call, BY_SCORE, false);
}

static void zrevrangebyscore(struct call *call)
{
    list_range(call, BY_SCORE, true);
}

static void zrangebylex(struct call *call)
{
    list_range(call, BY_LEX, false);
}

static void zrevrangebylex(struct call *call)
{
    list_range(call, BY_LEX, true);
}

static void zrangestore(struct call *call)
{
    struct query query = {.stores = true};
    struct draft draft;
    struct key source;

    if (!parse_query(call, &query, 3) || !call_read(call, call->argv[2], TYPE_ZSET, &source))
        return;

    struct zset_range range = range_of(source.entry, &query);
    range.reverse = false; /* the same items, and already sorted */
    draft_init(&draft, &call->server->store);
    zset_visit(source.entry, range, draft_add, &draft);
    zset_deliver(call, &draft, "zrangestore");
    draft_free(&draft);
}

/* ---- Counting and removing ---- */

static void count_range(struct call *call, enum measure measure)
{
    struct query query = {.measure = measure, .limit = -1};
    struct key key;

    if (parse_ends(call, &query, 2) && call_read(call, call->argv[1], TYPE_ZSET, &key))
        reply_count(call->reply, range_of(key.entry, &query).count);
}

static void zcount(struct call *call)
{
    count_range(call, BY_SCORE);
}

static void zlexcount(struct call *call)
{
    count_range(call, BY_LEX);
}

static void remove_range(struct call *call, enum measure measure)
{
    struct query query = {.measure = measure, .limit = -1};
    struct key key;

    if (!parse_ends(call, &query, 2) || !call_write(call, call->argv[1], TYPE_ZSET, &key))
        return;

    struct zset_range range = range_of(key.entry, &query);
    if (range.count) {
        zset_remove_range(&key, range);
        zset_shrunk(call, &key, call->verb->row->name);
    }
    reply_count(call->reply, range.count);
}

static void zremrangebyrank(struct call *call)
{
    remove_range(call, BY_RANK);
}

static void zremrangebyscore(struct call *call)
{
    remove_range(call, BY_SCORE);
}

static void zremrangebylex(struct call *call)
{
    remove_range(call, BY_LEX);
}

static const struct command rows[] = {
    {"zrange", zrange, -4, COMMAND_READONLY, ONE_KEY,
     "key start stop [BYSCORE | BYLEX] [REV] [LIMIT offset count] [WITHSCORES]",
     "The members between two ranks, scores or names."},
    {"zrevrange", zrevrange, -4, COMMAND_READONLY, ONE_KEY, "key start stop [WITHSCORES]",
     "The same as ZRANGE with REV."},
    {"zrangebyscore", zrangebyscore, -4, COMMAND_READONLY, ONE_KEY,
     "key min max [WITHSCORES] [LIMIT offset count]", "The same as ZRANGE with BYSCORE."},
    {"zrevrangebyscore", zrevrangebyscore, -4, COMMAND_READONLY, ONE_KEY,
     "key max min [WITHSCORES] [LIMIT offset count]", "The same as ZRANGE with BYSCORE and REV."},
    {"zrangebylex", zrangebylex, -4, COMMAND_READONLY, ONE_KEY, "key min max [LIMIT offset count]",
     "The same as ZRANGE with BYLEX."},
    {"zrevrangebylex", zrevrangebylex, -4, COMMAND_READONLY, ONE_KEY,
     "key max min [LIMIT offset count]", "The same as ZRANGE with BYLEX and REV."},
    {"zrangestore", zrangestore, -5, COMMAND_WRITE | COMMAND_DENYOOM, TWO_KEYS,
     "destination source start stop [BYSCORE | BYLEX] [REV] [LIMIT offset count]",
     "Stores what ZRANGE would return."},
    {"zcount", zcount, 4, COMMAND_READONLY | COMMAND_FAST, ONE_KEY, "key min max",
     "How many members lie between two scores."},
    {"zlexcount", zlexcount, 4, COMMAND_READONLY | COMMAND_FAST, ONE_KEY, "key min max",
     "How many members lie between two names."},
    {"zremrangebyrank", zremrangebyrank, 4, COMMAND_WRITE, ONE_KEY, "key start stop",
     "Takes out the members between two ranks."},
    {"zremrangebyscore", zremrangebyscore, 4, COMMAND_WRITE, ONE_KEY, "key min max",
     "Takes out the members between two scores."},
    {"zremrangebylex", zremrangebylex, 4, COMMAND_WRITE, ONE_KEY, "key min max",
     "Takes out the members between two names."},
};

COMMAND_FAMILY(zset_range_commands, "sorted-set", rows);
