/* Commands that combine sets. */
#include "core/store/set_algebra.h"

#include "core/commands/members.h"
#include "core/store/set_builder.h"

enum {
    FEW_SETS = 16
};

struct sources {
    struct operands operands;
    const struct entry *few[FEW_SETS];
};

static void release(struct sources *sources)
{
    struct operands *operands = &sources->operands;

    if (operands->sets != sources->few)
        heap_free_pinned(operands->store->heap, operands->sets,
                         operands->count * sizeof *operands->sets);
}

/* Finds the `count` sets from `argv[first]` on. If that succeeds they must be released. */
static bool gather(struct call *call, size_t first, size_t count, struct sources *sources)
{
    const struct entry **sets = count <= FEW_SETS
                                    ? sources->few
                                    : heap_alloc_pinned(call->server->heap, count * sizeof *sets);
    struct key key;

    sources->operands = (struct operands){&call->server->store, sets, count};
    if (!sets)
        return call_fail_memory(call);
    for (size_t i = 0; i < count; i++) {
        if (!call_read(call, call->argv[first + i], TYPE_SET, &key)) {
            release(sources);
            return false;
        }
        sets[i] = key.entry;
    }
    return true;
}

/* Takes the sets from `argv[first]` to the end. */
static bool combine(struct call *call, size_t first, set_operation *operation, pair_visitor *visit,
                    void *context)
{
    struct sources sources;

    if (!gather(call, first, call->argc - first, &sources))
        return false;

    bool done = operation(sources.operands, visit, context);
    release(&sources);
    return done || call_fail_memory(call);
}

struct answer {
    struct reply *reply;
    size_t count;
};

static void answer_member(void *context, const struct pair *pair)
{
    struct answer *answer = context;

    reply_atom(answer->reply, pair->name);
    answer->count++;
}

static void reply_result(struct call *call, set_operation *operation)
{
    struct answer answer = {.reply = call->reply};
    size_t mark = reply_mark(call->reply);

    if (combine(call, 1, operation, answer_member, &answer))
        reply_open_at(call->reply, mark, REPLY_SET, answer.count);
}

static bool store_set(struct call *call, struct set_builder *result, const char *event)
{
    struct key key = call_find(call, call->argv[1]);

    if (!result->count) {
        if (key.entry)
            call_delete(call, &key);
        return true;
    }
    if (!set_builder_store(result, &key, NO_DEADLINE))
        return call_fail_memory(call);
    call_changed(call, &key, EVENT_SET, event);
    return true;
}

static void store_result(struct call *call, set_operation *operation, const char *event)
{
    struct set_builder result;

    set_builder_open(&result, &call->server->store);
    if (combine(call, 2, operation, set_builder_add, &result) && store_set(call, &result, event))
        reply_count(call->reply, result.count);
    set_builder_close(&result);
}

static void sinter(struct call *call)
{
    reply_result(call, set_intersection);
}

static void sunion(struct call *call)
{
    reply_result(call, set_union);
}

static void sdiff(struct call *call)
{
    reply_result(call, set_difference);
}

static void sinterstore(struct call *call)
{
    store_result(call, set_intersection, "sinterstore");
}

static void sunionstore(struct call *call)
{
    store_result(call, set_union, "sunionstore");
}

static void sdiffstore(struct call *call)
{
    store_result(call, set_difference, "sdiffstore");
}

static bool parse_sintercard(struct call *call, int64_t *keys, int64_t *limit)
{
    if (!call_integer_in(call, call->argv[1], 1, INT64_MAX, "ERR numkeys should be greater than 0",
                         keys))
        return false;
    if ((size_t)*keys > call->argc - 2)
        return call_fail(call, "ERR Number of keys can't be greater than number of args");
    for (size_t i = 2 + (size_t)*keys; i < call->argc; i += 2) {
        if (!bytes_is(call->argv[i], "limit") || i + 1 == call->argc)
            return call_fail_syntax(call);
        if (!call_integer_in(call, call->argv[i + 1], 0, INT64_MAX, "ERR LIMIT can't be negative",
                             limit))
            return false;
    }
    return true;
}

static void sintercard(struct call *call)
{
    struct sources sources;
    int64_t keys;
    int64_t limit = 0;

    if (!parse_sintercard(call, &keys, &limit) || !gather(call, 2, (size_t)keys, &sources))
        return;
    reply_count(call->reply,
                set_intersection_size(sources.operands, limit ? (size_t)limit : SIZE_MAX));
    release(&sources);
}

enum {
    STORES = COMMAND_WRITE | COMMAND_DENYOOM
};

static const struct command rows[] = {
    {"sinter", sinter, -2, COMMAND_READONLY, ALL_KEYS, "key [key ...]",
     "The members that are in all of the sets."},
    {"sunion", sunion, -2, COMMAND_READONLY, ALL_KEYS, "key [key ...]",
     "The members that are in any of the sets."},
    {"sdiff", sdiff, -2, COMMAND_READONLY, ALL_KEYS, "key [key ...]",
     "The members that only the first set has."},
    {"sinterstore", sinterstore, -3, STORES, ALL_KEYS, "destination key [key ...]",
     "Stores what SINTER would return."},
    {"sunionstore", sunionstore, -3, STORES, ALL_KEYS, "destination key [key ...]",
     "Stores what SUNION would return."},
    {"sdiffstore", sdiffstore, -3, STORES, ALL_KEYS, "destination key [key ...]",
     "Stores what SDIFF would return."},
    {"sintercard", sintercard, -3, COMMAND_READONLY, COUNTED_KEYS(1),
     "numkeys key [key ...] [LIMIT limit]", "Counts what SINTER would return, up to a limit."},
};

COMMAND_FAMILY(set_algebra_commands, "set", rows);
