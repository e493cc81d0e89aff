/* Sorted sets, member by member. */
#include <stdio.h>

#include "core/base/double.h"
#include "core/commands/scan.h"
#include "core/commands/zset_reply.h"

/* For a loop over the members at `argv[first]`, `argv[first + step]` and so on, as
 * call_prefetch(). */
static void prefetch_members(const struct call *call, const struct key *key, size_t first,
                             size_t step, size_t i)
{
    if ((i - first) % (step * TABLE_PREFETCH_LIMIT) == 0)
        zset_prefetch(key->entry, &call->argv[i], (call->argc - i + step - 1) / step, step);
}

/* ---- Adding ---- */

enum add_flag {
    ADD_NX = 1 << 0,
    ADD_XX = 1 << 1,
    ADD_GT = 1 << 2,
    ADD_LT = 1 << 3,
    ADD_CH = 1 << 4,
    ADD_INCR = 1 << 5,
};

enum outcome {
    OUTCOME_DECLINED, /* by a flag */
    OUTCOME_SAME,
    OUTCOME_ADDED,
    OUTCOME_CHANGED,
    OUTCOME_NAN,
    OUTCOME_NO_MEMORY,
    OUTCOME_COUNT,
};

static unsigned flag_named(struct bytes word)
{
    static const char *const names[] = {"nx", "xx", "gt", "lt", "ch", "incr"};

    /* A score seldom starts with a letter. */
    if (!word.len || word.data[0] <= '9')
        return 0;
    for (size_t i = 0; i < LENGTH_OF(names); i++)
        if (bytes_is(word, names[i]))
            return 1U << i;
    return 0;
}

/* The pairs start at `argv[first]`. */
static bool check_additions(struct call *call, unsigned flags, size_t first)
{
    size_t rest = call->argc - first;
    double score;

    if (!rest || rest % 2)
        return call_fail_syntax(call);
    if (flags & ADD_NX && flags & ADD_XX)
        return call_fail(call, "ERR XX and NX options at the same time are not compatible");
    if (__builtin_popcount(flags & (ADD_NX | ADD_GT | ADD_LT)) > 1)
        return call_fail(call, "ERR GT, LT, and/or NX options at the same time are not compatible");
    if (flags & ADD_INCR && rest > 2)
        return call_fail(call, "ERR INCR option supports a single increment-element pair");
    for (size_t i = first; i < call->argc; i += 2)
        if (!double_parse(call->argv[i], &score))
            return call_fail(call, "ERR value is not a valid float");
    return true;
}

/* An increment in `item` becomes the sum. */
static enum outcome add_item(struct key *key, struct zset_item *item, unsigned flags)
{
    struct zset_item old = {.member = item->member};

    if (!zset_find(key->entry, old.member, &old.score)) {
        if (flags & ADD_XX)
            return OUTCOME_DECLINED;
        return zset_insert(key, *item) ? OUTCOME_ADDED : OUTCOME_NO_MEMORY;
    }
    if (flags & ADD_NX)
        return OUTCOME_DECLINED;
    if (flags & ADD_INCR)
        item->score += old.score;
    if (isnan(item->score))
        return OUTCOME_NAN;
    if ((flags & ADD_GT && item->score <= old.score) ||
        (flags & ADD_LT && item->score >= old.score))
        return OUTCOME_DECLINED;
    if (item->score == old.score)
        return OUTCOME_SAME;
    return zset_rescore(key, old, item->score) ? OUTCOME_CHANGED : OUTCOME_NO_MEMORY;
}

static void reply_outcomes(struct call *call, const size_t *tally, unsigned flags, double score)
{
    if (tally[OUTCOME_NO_MEMORY])
        call_fail_memory(call);
    else if (tally[OUTCOME_NAN])
        call_fail(call, "ERR resulting score is not a number (NaN)");
    else if (!(flags & ADD_INCR))
        reply_count(call->reply,
                    tally[OUTCOME_ADDED] + (flags & ADD_CH ? tally[OUTCOME_CHANGED] : 0));
    else if (tally[OUTCOME_DECLINED])
        reply_null(call->reply);
    else
        reply_double(call->reply, score);
}

static void add(struct call *call, unsigned flags)
{
    size_t tally[OUTCOME_COUNT] = {0};
    struct zset_item item = {0};
    size_t at = 2;
    struct key key;

    for (unsigned flag; at < call->argc && (flag = flag_named(call->argv[at])); at++)
        flags |= flag;
    if (!check_additions(call, flags, at) || !call_write(call, call->argv[1], TYPE_ZSET, &key))
        return;
    if (key.entry || !(flags & ADD_XX))
        zset_expect(&key, (call->argc - at) / 2);
    for (size_t i = at + 1; i < call->argc && !tally[OUTCOME_NO_MEMORY]; i += 2) {
        prefetch_members(call, &key, at + 1, 2, i);
        double_parse(call->argv[i - 1], &item.score);
        item.member = call->argv[i];
        tally[add_item(&key, &item, flags)]++;
    }
    if (tally[OUTCOME_ADDED] || tally[OUTCOME_CHANGED])
        call_changed(call, &key, EVENT_ZSET, flags & ADD_INCR ? "zincr" : "zadd");
    else if (key.entry && !zset_count(key.entry))
        key_delete(&key, false); /* it was made for a member that found no memory */
    reply_outcomes(call, tally, flags, item.score);
}

static void zadd(struct call *call)
{
    add(call, 0);
}

static void zincrby(struct call *call)
{
    add(call, ADD_INCR);
}

static void zrem(struct call *call)
{
    size_t removed = 0;
    struct key key;

    if (!call_write(call, call->argv[1], TYPE_ZSET, &key))
        return;
    for (size_t i = 2; i < call->argc; i++) {
        prefetch_members(call, &key, 2, 1, i);
        removed += zset_remove(&key, call->argv[i]);
    }
    if (removed)
        zset_shrunk(call, &key, "zrem");
    reply_count(call->reply, removed);
}

/* ---- Reading ---- */

static void zcard(struct call *call)
{
    struct key key;

    if (call_read(call, call->argv[1], TYPE_ZSET, &key))
        reply_count(call->reply, zset_count(key.entry));
}

static void reply_score(struct reply *reply, const struct entry *entry, struct bytes member)
{
    double score;

    if (zset_find(entry, member, &score))
        reply_double(reply, score);
    else
        reply_null(reply);
}

static void zscore(struct call *call)
{
    struct key key;

    if (call_read(call, call->argv[1], TYPE_ZSET, &key))
        reply_score(call->reply, key.entry, call->argv[2]);
}

static void zmscore(struct call *call)
{
    struct key key;

    if (!call_read(call, call->argv[1], TYPE_ZSET, &key))
        return;
    reply_array(call->reply, call->argc - 2);
    for (size_t i = 2; i < call->argc; i++) {
        prefetch_members(call, &key, 2, 1, i);
        reply_score(call->reply, key.entry, call->argv[i]);
    }
}

static bool check_rank_option(struct call *call)
{
    if (call->argc > 4)
        return call_fail_arity(call);
    return call->argc == 3 || bytes_is(call->argv[3], "withscore") || call_fail_syntax(call);
}

static void reply_rank(struct call *call, bool reverse)
{
    struct zset_bound bound = {.item.member = call->argv[2]};
    bool with_score = call->argc == 4;
    struct key key;

    if (!check_rank_option(call) || !call_read(call, call->argv[1], TYPE_ZSET, &key))
        return;
    if (!zset_find(key.entry, bound.item.member, &bound.item.score)) {
        (with_score ? reply_null_array : reply_null)(call->reply);
        return;
    }

    size_t rank = zset_rank(key.entry, &bound);
    if (with_score)
        reply_array(call->reply, 2);
    reply_count(call->reply, reverse ? zset_count(key.entry) - 1 - rank : rank);
    if (with_score)
        reply_double(call->reply, bound.item.score);
}

static void zrank(struct call *call)
{
    reply_rank(call, false);
}

static void zrevrank(struct call *call)
{
    reply_rank(call, true);
}

/* ---- Scanning ---- */

struct item_scan {
    struct scan scan;
    bool all_digits; /* Redis gives a large set's scores to 17 digits, in this command alone */
};

static void scan_item(void *context, struct zset_item item)
{
    struct item_scan *items = context;
    struct reply *reply = items->scan.call->reply;
    char room[DOUBLE_TEXT_SIZE];

    if (!scan_matches(&items->scan, item.member))
        return;
    reply_bulk(reply, item.member);
    items->scan.replied += items->scan.names_only ? 1 : 2;
    if (items->scan.names_only)
        return;
    if (items->all_digits && (fabs(item.score) >= 1e17 || item.score != trunc(item.score))) {
        snprintf(room, sizeof room, "%.17g", item.score);
        reply_text(reply, room);
    } else {
        reply_bulk(reply, double_format(item.score, room));
    }
}

static void zscan(struct call *call)
{
    struct item_scan items;
    struct scan *scan = &items.scan;
    struct key key;

    /* The options of an absent key are not checked. */
    if (!scan_parse_cursor(scan, call, 2) || !call_read(call, call->argv[1], TYPE_ZSET, &key) ||
        !scan_parse_options(scan, key.entry ? 3 : call->argc))
        return;
    items.all_digits = key.entry && key.entry->kind == KIND_ZSET_LARGE;
    scan_finish(scan, zset_scan(key.entry, scan->cursor, scan->wanted, scan_item, &items));
}

enum {
    ADDS = COMMAND_WRITE | COMMAND_DENYOOM | COMMAND_FAST,
    READS = COMMAND_READONLY | COMMAND_FAST,
};

static const struct command rows[] = {
    {"zadd", zadd, -4, ADDS, KEY_AND_MEMBER(SCORED_MEMBER),
     "key [NX | XX] [GT | LT] [CH] [INCR] score member [score member ...]",
     "Adds members to a sorted set, or changes their scores."},
    {"zincrby", zincrby, 4, ADDS, KEY_AND_MEMBER(3), "key increment member",
     "Adds to a member's score."},
    {"zrem", zrem, -3, COMMAND_WRITE | COMMAND_FAST, KEY_AND_MEMBER(2), "key member [member ...]",
     "Takes members out of a sorted set."},
    {"zcard", zcard, 2, READS, ONE_KEY, "key", "How many members a sorted set has."},
    {"zscore", zscore, 3, READS, KEY_AND_MEMBER(2), "key member", "A member's score."},
    {"zmscore", zmscore, -3, READS, KEY_AND_MEMBER(2), "key member [member ...]",
     "The scores of several members."},
    {"zrank", zrank, -3, READS, KEY_AND_MEMBER(2), "key member [WITHSCORE]",
     "How many members come before one."},
    {"zrevrank", zrevrank, -3, READS, KEY_AND_MEMBER(2), "key member [WITHSCORE]",
     "How many members come after one."},
    {"zscan", zscan, -3, COMMAND_READONLY, ONE_KEY,
     "key cursor [MATCH pattern] [COUNT count] [NOSCORES]",
     "Goes through a sorted set a few members at a time."},
};

COMMAND_FAMILY(zset_commands, "sorted-set", rows);
