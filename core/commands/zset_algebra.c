/* Unions, intersections and differences of sorted sets. A plain set counts as one whose scores are
 * all 1. */
#include <stdlib.h>

#include "core/base/double.h"
#include "core/base/memory.h"
#include "core/commands/zset_reply.h"
#include "core/store/set.h"

enum operation {
    UNION,
    INTERSECTION,
    DIFFERENCE,
};

enum delivery {
    LISTED,
    STORED,
    COUNTED,
};

enum fold {
    FOLD_SUM,
    FOLD_MIN,
    FOLD_MAX,
};

struct source {
    const struct entry *entry; /* NULL if the key is absent */
    size_t count;
    double weight;
    size_t position; /* among the arguments */
};

struct job {
    struct call *call;
    enum operation operation;
    enum delivery delivery;
    enum fold fold;
    bool with_scores;
    size_t limit; /* on `counted` */

    struct source *sources;
    size_t source_count;
    double weight; /* of the source that is being visited */

    struct draft result;
    size_t counted;
    struct draft excluded; /* from a difference, if gathering them pays */
};

/* ---- Arguments ---- */

static bool find_sources(struct job *job, size_t at)
{
    struct call *call = job->call;

    for (size_t i = 0; i < job->source_count; i++) {
        struct key key = call_look(call, call->argv[at + i]);
        const struct entry *entry = key.entry;

        if (entry && value_type(entry) != TYPE_ZSET && value_type(entry) != TYPE_SET)
            return call_fail(call,
                             "WRONGTYPE Operation against a key holding the wrong kind of value");
        job->sources[i] = (struct source){entry, entry ? value_ops(entry)->length(entry) : 0, 1, i};
    }
    return true;
}

static bool parse_weights(struct job *job, size_t *at)
{
    for (size_t i = 0; i < job->source_count; i++)
        if (!double_parse(job->call->argv[(*at)++], &job->sources[i].weight))
            return call_fail(job->call, "ERR weight value is not a float");
    return true;
}

static bool parse_fold(struct job *job, struct bytes word)
{
    static const char *const names[] = {[FOLD_SUM] = "sum", [FOLD_MIN] = "min", [FOLD_MAX] = "max"};

    for (job->fold = 0; job->fold < LENGTH_OF(names); job->fold++)
        if (bytes_is(word, names[job->fold]))
            return true;
    return call_fail_syntax(job->call);
}

static bool parse_limit(struct job *job, struct bytes text)
{
    int64_t limit;

    if (!call_integer_in(job->call, text, 0, INT64_MAX, "ERR LIMIT can't be negative", &limit))
        return false;
    job->limit = limit ? (size_t)limit : SIZE_MAX;
    return true;
}

static bool parse_option(struct job *job, size_t *at)
{
    struct call *call = job->call;
    struct bytes word = call->argv[(*at)++];
    size_t rest = call->argc - *at;
    bool combines_scores = job->operation != DIFFERENCE && job->delivery != COUNTED;

    if (combines_scores && rest >= job->source_count && bytes_is(word, "weights"))
        return parse_weights(job, at);
    if (combines_scores && rest && bytes_is(word, "aggregate"))
        return parse_fold(job, call->argv[(*at)++]);
    if (job->delivery == COUNTED && rest && bytes_is(word, "limit"))
        return parse_limit(job, call->argv[(*at)++]);
    job->with_scores = job->delivery == LISTED && bytes_is(word, "withscores");
    return job->with_scores || call_fail_syntax(call);
}

/* The first key is at `argv[at]`. */
static bool parse_job(struct job *job, size_t at)
{
    if (!find_sources(job, at))
        return false;
    for (at += job->source_count; at < job->call->argc;)
        if (!parse_option(job, &at))
            return false;
    return true;
}

static bool parse_source_count(struct call *call, size_t at, size_t *count)
{
    int64_t number;

    if (!call_integer(call, call->argv[at], &number))
        return false;
    if (number < 1) {
        reply_error(call->reply, "ERR at least 1 input key is needed for '%s' command",
                    call->verb->row->name);
        return false;
    }
    *count = (size_t)number;
    return *count < call->argc - at || call_fail_syntax(call);
}

/* ---- Sources of either type ---- */

struct set_visit {
    zset_visitor *visit;
    struct job *job;
};

static void visit_set_member(void *context, const struct pair *pair)
{
    const struct set_visit *set = context;
    char room[INTEGER_TEXT_SIZE];

    set->visit(set->job, (struct zset_item){atom_bytes(pair->name, room), 1});
}

static void visit_set(struct job *job, const struct entry *entry, zset_visitor *visit)
{
    uint64_t cursor = 0;

    do
        cursor = members_scan(entry, cursor, job->limit - job->counted, visit_set_member,
                              &(struct set_visit){visit, job});
    while (cursor && job->counted < job->limit);
}

/* Items of a tree, held back so that the cache misses of their searches overlap. */
struct handful {
    size_t count;
    struct bytes members[TABLE_PREFETCH_LIMIT];
    double scores[TABLE_PREFETCH_LIMIT];
};

static void hold_item(void *context, struct zset_item item)
{
    struct handful *handful = context;

    handful->members[handful->count] = item.member;
    handful->scores[handful->count++] = item.score;
}

static void visit_tree(struct job *job, const struct source *source, zset_visitor *visit)
{
    struct zset_range range = {0};
    struct handful handful;

    for (; range.first < source->count && job->counted < job->limit; range.first += range.count) {
        size_t rest = source->count - range.first;

        range.count = rest < TABLE_PREFETCH_LIMIT ? rest : TABLE_PREFETCH_LIMIT;
        handful.count = 0;
        zset_visit(source->entry, range, hold_item, &handful);
        if (job->operation == UNION)
            draft_prefetch(&job->result, handful.members, handful.count);
        else if (source == job->sources && job->source_count > 1)
            zset_prefetch(job->sources[1].entry, handful.members, handful.count, 1);
        for (size_t i = 0; i < handful.count; i++)
            visit(job, (struct zset_item){handful.members[i], handful.scores[i]});
    }
}

static void visit_source(struct job *job, const struct source *source, zset_visitor *visit)
{
    const struct entry *entry = source->entry;

    job->weight = source->weight;
    if (entry && value_type(entry) == TYPE_SET)
        visit_set(job, entry, visit);
    else if (entry && entry->kind == KIND_ZSET_LARGE)
        visit_tree(job, source, visit);
    else
        zset_visit_all(entry, visit, job);
}

static bool find_in(const struct job *job, const struct source *source, struct bytes member,
                    double *score)
{
    if (!source->entry || value_type(source->entry) == TYPE_ZSET)
        return zset_find(source->entry, member, score);
    *score = 1;
    return set_contains(&job->call->server->store, source->entry, member);
}

static int compare_sources(const void *first, const void *second)
{
    const struct source *a = first;
    const struct source *b = second;

    if (a->count != b->count)
        return a->count < b->count ? -1 : 1;
    return a->position < b->position ? -1 : 1;
}

/* ---- The three operations ---- */

/* Infinity times zero, and the sum of opposite infinities, count as zero. */
static double defined(double score)
{
    return isnan(score) ? 0 : score;
}

static double fold(const struct job *job, double so_far, double score)
{
    if (job->fold == FOLD_SUM)
        return defined(so_far + score);
    return (job->fold == FOLD_MIN ? score < so_far : score > so_far) ? score : so_far;
}

static void unite(void *context, struct zset_item item)
{
    struct job *job = context;

    item.score = defined(item.score * job->weight);

    double *so_far = draft_place(&job->result, item);
    if (so_far)
        *so_far = fold(job, *so_far, item.score);
}

static void intersect(void *context, struct zset_item item)
{
    struct job *job = context;
    double score;

    if (job->counted == job->limit)
        return;
    item.score = defined(item.score * job->weight);
    for (size_t i = 1; i < job->source_count; i++) {
        if (!find_in(job, &job->sources[i], item.member, &score))
            return;
        item.score = fold(job, item.score, score * job->sources[i].weight);
    }
    job->counted++;
    if (job->delivery != COUNTED)
        draft_add(&job->result, item);
}

static void keep_unless_found(void *context, struct zset_item item)
{
    struct job *job = context;
    double score;

    for (size_t i = 1; i < job->source_count; i++)
        if (find_in(job, &job->sources[i], item.member, &score))
            return;
    draft_add(&job->result, item);
}

static void exclude(void *context, struct zset_item item)
{
    draft_place(&((struct job *)context)->excluded, item);
}

static void keep_unless_excluded(void *context, struct zset_item item)
{
    struct job *job = context;

    if (!draft_has(&job->excluded, item.member))
        draft_add(&job->result, item);
}

/* Looks each member up in every other source, unless reading those once is less work. */
static void subtract(struct job *job)
{
    size_t others = 0;

    for (size_t i = 1; i < job->source_count; i++) {
        if (job->sources[i].entry == job->sources->entry)
            return;
        others += job->sources[i].count;
    }
    if (job->sources->count * (job->source_count - 1) <= job->sources->count + 2 * others) {
        visit_source(job, job->sources, keep_unless_found);
        return;
    }
    draft_init(&job->excluded, job->result.store);
    for (size_t i = 1; i < job->source_count; i++)
        visit_source(job, &job->sources[i], exclude);
    job->result.failed = job->excluded.failed;
    visit_source(job, job->sources, keep_unless_excluded);
    draft_free(&job->excluded);
}

static void compute(struct job *job)
{
    if (job->operation == DIFFERENCE) {
        subtract(job);
        return;
    }

    /* The smallest source leads an intersection. A union takes the same order because sums of
     * doubles depend on it, and Redis adds them so. */
    qsort(job->sources, job->source_count, sizeof *job->sources, compare_sources);
    if (job->operation == INTERSECTION)
        visit_source(job, job->sources, intersect);
    else
        for (size_t i = 0; i < job->source_count; i++)
            visit_source(job, &job->sources[i], unite);
}

/* ---- Commands ---- */

static void deliver(struct job *job)
{
    struct call *call = job->call;

    if (job->delivery == COUNTED) {
        reply_count(call->reply, job->counted);
    } else if (job->delivery == STORED) {
        zset_deliver(call, &job->result, call->verb->row->name);
    } else {
        draft_sort(&job->result);
        zset_reply_draft(call, &job->result, job->with_scores);
    }
}

static void run(struct call *call, enum operation operation, enum delivery delivery)
{
    struct job job = {call, operation, delivery, .limit = SIZE_MAX};
    struct heap *heap = call->server->heap;
    size_t at = delivery == STORED ? 2 : 1;

    if (!parse_source_count(call, at, &job.source_count))
        return;
    if (!heap_has_room(heap, &heap->pinned, job.source_count * sizeof *job.sources)) {
        call_fail_memory(call);
        return;
    }
    job.sources = memory_zeroed(heap, job.source_count * sizeof *job.sources);
    if (parse_job(&job, at + 1)) {
        draft_init(&job.result, &call->server->store);
        compute(&job);
        deliver(&job);
        draft_free(&job.result);
    }
    heap_free_pinned(heap, job.sources, job.source_count * sizeof *job.sources);
}

static void zunion(struct call *call)
{
    run(call, UNION, LISTED);
}

static void zunionstore(struct call *call)
{
    run(call, UNION, STORED);
}

static void zinter(struct call *call)
{
    run(call, INTERSECTION, LISTED);
}

static void zinterstore(struct call *call)
{
    run(call, INTERSECTION, STORED);
}

static void zintercard(struct call *call)
{
    run(call, INTERSECTION, COUNTED);
}

static void zdiff(struct call *call)
{
    run(call, DIFFERENCE, LISTED);
}

static void zdiffstore(struct call *call)
{
    run(call, DIFFERENCE, STORED);
}

enum {
    STORES = COMMAND_WRITE | COMMAND_DENYOOM
};

#define SOURCES "numkeys key [key ...]"
#define WEIGHTED_SOURCES SOURCES " [WEIGHTS weight [weight ...]] [AGGREGATE <SUM | MIN | MAX>]"
// clang-format off
#define DESTINATION_AND_SOURCES {1, 1, 1, 2, 0, 0}
// clang-format on

static const struct command rows[] = {
    {"zunion", zunion, -3, COMMAND_READONLY, COUNTED_KEYS(1), WEIGHTED_SOURCES " [WITHSCORES]",
     "The members that are in any of several sorted sets."},
    {"zunionstore", zunionstore, -4, STORES, DESTINATION_AND_SOURCES,
     "destination " WEIGHTED_SOURCES, "Stores what ZUNION would return."},
    {"zinter", zinter, -3, COMMAND_READONLY, COUNTED_KEYS(1), WEIGHTED_SOURCES " [WITHSCORES]",
     "The members that are in all of several sorted sets."},
    {"zinterstore", zinterstore, -4, STORES, DESTINATION_AND_SOURCES,
     "destination " WEIGHTED_SOURCES, "Stores what ZINTER would return."},
    {"zintercard", zintercard, -3, COMMAND_READONLY, COUNTED_KEYS(1), SOURCES " [LIMIT limit]",
     "How many members ZINTER would return."},
    {"zdiff", zdiff, -3, COMMAND_READONLY, COUNTED_KEYS(1), SOURCES " [WITHSCORES]",
     "The members of the first sorted set that are in none of the others."},
    {"zdiffstore", zdiffstore, -4, STORES, DESTINATION_AND_SOURCES, "destination " SOURCES,
     "Stores what ZDIFF would return."},
};

COMMAND_FAMILY(zset_algebra_commands, "sorted-set", rows);
