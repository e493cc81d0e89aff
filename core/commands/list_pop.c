/* Taking elements from the ends of lists, at once or when there are some. */
#include "core/commands/blocking.h"
#include "core/commands/list.h"

/* For a timeout: the command is not one that waits. */
#define NO_WAIT INT64_C(-1)

static bool parse_end(struct call *call, struct bytes argument, enum list_way *end)
{
    *end = bytes_is(argument, "left") ? LIST_FORWARD : LIST_BACKWARD;
    return *end == LIST_FORWARD || bytes_is(argument, "right") || call_fail_syntax(call);
}

static size_t index_of_end(const struct key *key, enum list_way end)
{
    return end == LIST_FORWARD ? 0 : list_length(key->entry) - 1;
}

static struct bytes peek(const struct key *key, enum list_way end,
                         char room[static INTEGER_TEXT_SIZE])
{
    struct list_reader reader = list_read_from(key->entry, index_of_end(key, end), end);

    return list_next(&reader, room);
}

static void take(struct call *call, struct key *key, enum list_way end, size_t count)
{
    list_drop(key, end, count);
    list_announce_removal(call, key, end == LIST_FORWARD ? "lpop" : "rpop");
}

static struct bytes pop_word(enum list_way end)
{
    return end == LIST_FORWARD ? WORD("LPOP") : WORD("RPOP");
}

static void pop_one(struct call *call, struct key *key, enum list_way end)
{
    char room[INTEGER_TEXT_SIZE];

    reply_bulk(call->reply, peek(key, end, room));
    take(call, key, end, 1);
    call_state(call, WORDS(pop_word(end), key->name));
}

static void pop_many(struct call *call, struct key *key, enum list_way end, size_t limit)
{
    size_t length = list_length(key->entry);
    size_t count = limit < length ? limit : length;
    char digits[INTEGER_TEXT_SIZE];

    list_reply_range(call, key->entry, index_of_end(key, end), count, end);
    if (!count)
        return;
    take(call, key, end, count);
    call_state(call, WORDS(pop_word(end), key->name, number_format((int64_t)count, digits)));
}

static void pop(struct call *call, enum list_way end)
{
    bool counted = call->argc == 3;
    int64_t count = 1;
    struct key key;

    if (call->argc > 3) {
        call_fail_arity(call);
        return;
    }
    if ((counted && !call_integer_in(call, call->argv[2], 0, INT64_MAX,
                                     "ERR value is out of range, must be positive", &count)) ||
        !call_write(call, call->argv[1], TYPE_LIST, &key))
        return;
    if (key.entry && counted)
        pop_many(call, &key, end, (size_t)count);
    else if (key.entry)
        pop_one(call, &key, end);
    else if (counted)
        reply_null_array(call->reply);
    else
        reply_null(call->reply);
}

static void lpop(struct call *call)
{
    pop(call, LIST_FORWARD);
}

static void rpop(struct call *call)
{
    pop(call, LIST_BACKWARD);
}

/* ---- From the first of several lists ---- */

/* Finds the first list among `count` keys from `argv[first]`, and opens a reply with its name.
 * False if there is none: the client then has its reply, or waits. */
static bool choose_list(struct call *call, size_t first, size_t count, int64_t timeout_ms,
                        struct key *key)
{
    for (size_t i = first; i < first + count; i++) {
        if (!call_write(call, call->argv[i], TYPE_LIST, key))
            return false;
        if (key->entry) {
            reply_array(call->reply, 2);
            reply_bulk(call->reply, key->name);
            return true;
        }
    }
    if (timeout_ms == NO_WAIT || !blocking_wait(call, first, count, TYPE_LIST, timeout_ms))
        reply_null_array(call->reply);
    return false;
}

static void blocking_pop(struct call *call, enum list_way end)
{
    int64_t timeout_ms;
    struct key key;

    if (blocking_parse_timeout(call, call->argv[call->argc - 1], &timeout_ms) &&
        choose_list(call, 1, call->argc - 2, timeout_ms, &key))
        pop_one(call, &key, end);
}

static void blpop(struct call *call)
{
    blocking_pop(call, LIST_FORWARD);
}

static void brpop(struct call *call)
{
    blocking_pop(call, LIST_BACKWARD);
}

struct multiple_pop {
    int64_t keys;
    enum list_way end;
    int64_t count;
};

/* The number of keys is at `argv[at]`. */
static bool parse_multiple_pop(struct call *call, size_t at, struct multiple_pop *request)
{
    if (!call_integer_in(call, call->argv[at], 1, INT64_MAX, "ERR numkeys should be greater than 0",
                         &request->keys))
        return false;

    size_t next = at + 1 + (size_t)request->keys;
    if (next >= call->argc)
        return call_fail_syntax(call);
    if (!parse_end(call, call->argv[next++], &request->end))
        return false;
    request->count = 1;
    if (next + 1 < call->argc && bytes_is(call->argv[next], "count")) {
        if (!call_integer_in(call, call->argv[next + 1], 1, INT64_MAX,
                             "ERR count should be greater than 0", &request->count))
            return false;
        next += 2;
    }
    return next == call->argc || call_fail_syntax(call);
}

static void lmpop(struct call *call)
{
    struct multiple_pop request = {0};
    struct key key;

    if (parse_multiple_pop(call, 1, &request) &&
        choose_list(call, 2, (size_t)request.keys, NO_WAIT, &key))
        pop_many(call, &key, request.end, (size_t)request.count);
}

static void blmpop(struct call *call)
{
    struct multiple_pop request = {0};
    int64_t timeout_ms;
    struct key key;

    if (parse_multiple_pop(call, 2, &request) &&
        blocking_parse_timeout(call, call->argv[1], &timeout_ms) &&
        choose_list(call, 3, (size_t)request.keys, timeout_ms, &key))
        pop_many(call, &key, request.end, (size_t)request.count);
}

/* ---- From one list to another ---- */

static struct bytes end_word(enum list_way end)
{
    return end == LIST_FORWARD ? WORD("LEFT") : WORD("RIGHT");
}

/* Pushes first, since that is the step that can fail. */
static void transfer(struct call *call, struct key *source, enum list_way from, struct key *target,
                     enum list_way to)
{
    char room[INTEGER_TEXT_SIZE];
    char scratch[512];
    struct buffer copy = {.heap = call->server->heap};
    struct bytes element = peek(source, from, room);

    /* The push may shift the bytes that it is given. */
    if (source->entry == target->entry) {
        buffer_borrow(&copy, scratch, sizeof scratch);
        buffer_append(&copy, element.data, element.len);
        element = buffer_bytes(&copy);
    }
    if (copy.failed) {
        call_fail_memory(call);
    } else if (list_push(call, target, to, &element, 1)) {
        reply_bulk(call->reply, element);
        *source = call_find(call, source->name);
        take(call, source, from, 1);
        call_state(call,
                   WORDS(WORD("LMOVE"), source->name, target->name, end_word(from), end_word(to)));
    }
    buffer_free(&copy);
}

static void move(struct call *call, enum list_way from, enum list_way to, int64_t timeout_ms)
{
    struct key source;
    struct key target;

    if (!call_write(call, call->argv[1], TYPE_LIST, &source))
        return;
    if (!source.entry) {
        if (timeout_ms == NO_WAIT || !blocking_wait(call, 1, 1, TYPE_LIST, timeout_ms))
            reply_null(call->reply);
    } else if (call_write(call, call->argv[2], TYPE_LIST, &target)) {
        transfer(call, &source, from, &target, to);
    }
}

static void lmove(struct call *call)
{
    enum list_way from;
    enum list_way to;

    if (parse_end(call, call->argv[3], &from) && parse_end(call, call->argv[4], &to))
        move(call, from, to, NO_WAIT);
}

static void blmove(struct call *call)
{
    enum list_way from;
    enum list_way to;
    int64_t timeout_ms;

    if (parse_end(call, call->argv[3], &from) && parse_end(call, call->argv[4], &to) &&
        blocking_parse_timeout(call, call->argv[5], &timeout_ms))
        move(call, from, to, timeout_ms);
}

static void rpoplpush(struct call *call)
{
    move(call, LIST_BACKWARD, LIST_FORWARD, NO_WAIT);
}

static void brpoplpush(struct call *call)
{
    int64_t timeout_ms;

    if (blocking_parse_timeout(call, call->argv[3], &timeout_ms))
        move(call, LIST_BACKWARD, LIST_FORWARD, timeout_ms);
}

static const struct command rows[] = {
    {"lpop", lpop, -2, COMMAND_WRITE | COMMAND_FAST, ONE_KEY, "key [count]",
     "Takes elements from the head of a list."},
    {"rpop", rpop, -2, COMMAND_WRITE | COMMAND_FAST, ONE_KEY, "key [count]",
     "Takes elements from the tail of a list."},
    {"blpop", blpop, -3, COMMAND_WRITE | COMMAND_BLOCKING, KEYS(1, -2, 1), "key [key ...] timeout",
     "Takes the head of the first of several lists, or waits for one."},
    {"brpop", brpop, -3, COMMAND_WRITE | COMMAND_BLOCKING, KEYS(1, -2, 1), "key [key ...] timeout",
     "Takes the tail of the first of several lists, or waits for one."},
    {"lmpop", lmpop, -4, COMMAND_WRITE, COUNTED_KEYS(1),
     "numkeys key [key ...] <LEFT | RIGHT> [COUNT count]",
     "Takes elements from one end of the first of several lists."},
    {"blmpop", blmpop, -5, COMMAND_WRITE | COMMAND_BLOCKING, COUNTED_KEYS(2),
     "timeout numkeys key [key ...] <LEFT | RIGHT> [COUNT count]",
     "As LMPOP, but waits for a list."},
    {"lmove", lmove, 5, COMMAND_WRITE | COMMAND_DENYOOM, TWO_KEYS,
     "source destination <LEFT | RIGHT> <LEFT | RIGHT>",
     "Moves an element from an end of one list to an end of another."},
    {"blmove", blmove, 6, COMMAND_WRITE | COMMAND_DENYOOM | COMMAND_BLOCKING, TWO_KEYS,
     "source destination <LEFT | RIGHT> <LEFT | RIGHT> timeout",
     "As LMOVE, but waits for the source."},
    {"rpoplpush", rpoplpush, 3, COMMAND_WRITE | COMMAND_DENYOOM, TWO_KEYS, "source destination",
     "The same as LMOVE with RIGHT LEFT."},
    {"brpoplpush", brpoplpush, 4, COMMAND_WRITE | COMMAND_DENYOOM | COMMAND_BLOCKING, TWO_KEYS,
     "source destination timeout", "The same as BLMOVE with RIGHT LEFT."},
};

COMMAND_FAMILY(list_pop_commands, "list", rows);
