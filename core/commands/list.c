/* Adding to lists, reading them, and changing them in the middle. */
#include "core/commands/list.h"

void list_reply_range(struct call *call, const struct entry *entry, size_t index, size_t count,
                      enum list_way way)
{
    char room[INTEGER_TEXT_SIZE];

    reply_array(call->reply, count);
    if (!count)
        return;

    struct list_reader reader = list_read_from(entry, index, way);
    while (count--)
        reply_bulk(call->reply, list_next(&reader, room));
}

void list_drop(struct key *key, enum list_way end, size_t count)
{
    if (count)
        list_erase(key, end == LIST_FORWARD ? 0 : list_length(key->entry) - count, count);
}

bool list_push(struct call *call, struct key *key, enum list_way end, const struct bytes *values,
               size_t count)
{
    size_t length = list_length(key->entry);

    for (size_t i = 0; i < count; i++) {
        if (list_insert(key, end == LIST_FORWARD ? 0 : length + i, values[i]))
            continue;
        list_drop(key, end, i);
        if (key->entry && !length)
            key_delete(key, false);
        return call_fail_memory(call);
    }
    call_changed(call, key, EVENT_LIST, end == LIST_FORWARD ? "lpush" : "rpush");
    return true;
}

void list_announce_removal(struct call *call, struct key *key, const char *event)
{
    call_changed(call, key, EVENT_LIST, event);
    if (!list_length(key->entry))
        call_delete(call, key);
}

static void push(struct call *call, enum list_way end, bool creates)
{
    struct key key;

    if (!call_write(call, call->argv[1], TYPE_LIST, &key))
        return;
    if ((!key.entry && !creates) || list_push(call, &key, end, call->argv + 2, call->argc - 2))
        reply_count(call->reply, list_length(key.entry));
}

static void lpush(struct call *call)
{
    push(call, LIST_FORWARD, true);
}

static void rpush(struct call *call)
{
    push(call, LIST_BACKWARD, true);
}

static void lpushx(struct call *call)
{
    push(call, LIST_FORWARD, false);
}

static void rpushx(struct call *call)
{
    push(call, LIST_BACKWARD, false);
}

static void llen(struct call *call)
{
    struct key key;

    if (call_read(call, call->argv[1], TYPE_LIST, &key))
        reply_count(call->reply, list_length(key.entry));
}

/* A negative index counts from the tail. One out of range becomes the length or more. */
static bool parse_index(struct call *call, size_t length, size_t *index)
{
    int64_t number;

    if (!call_integer(call, call->argv[2], &number))
        return false;
    *index = (size_t)number + (number < 0 ? length : 0);
    return true;
}

static void lindex(struct call *call)
{
    char room[INTEGER_TEXT_SIZE];
    struct key key;
    size_t index = 0;

    if (!call_read(call, call->argv[1], TYPE_LIST, &key))
        return;

    size_t length = list_length(key.entry);
    if (key.entry && !parse_index(call, length, &index))
        return;
    if (index >= length) {
        reply_null(call->reply);
        return;
    }

    struct list_reader reader = list_read_from(key.entry, index, LIST_FORWARD);
    reply_bulk(call->reply, list_next(&reader, room));
}

static void lset(struct call *call)
{
    struct key key;
    size_t index = 0;

    if (!call_write(call, call->argv[1], TYPE_LIST, &key))
        return;

    size_t length = list_length(key.entry);
    if (key.entry && !parse_index(call, length, &index))
        return;
    if (index >= length) {
        call_fail(call, key.entry ? "ERR index out of range" : "ERR no such key");
    } else if (!list_replace(&key, index, call->argv[3])) {
        call_fail_memory(call);
    } else {
        call_changed(call, &key, EVENT_LIST, "lset");
        reply_ok(call->reply);
    }
}

/* The arguments `start stop`: both are included, and a negative one counts from the tail. */
struct range {
    int64_t start;
    int64_t stop;
};

static bool parse_range(struct call *call, struct range *range)
{
    return call_integer(call, call->argv[2], &range->start) &&
           call_integer(call, call->argv[3], &range->stop);
}

/* Returns how many elements of a list are in the range. `first` is 0 if none are. */
static size_t clamp_range(struct range range, size_t length, size_t *first)
{
    int64_t start = range.start + (range.start < 0 ? (int64_t)length : 0);
    int64_t stop = range.stop + (range.stop < 0 ? (int64_t)length : 0);

    start = start < 0 ? 0 : start;
    stop = stop < (int64_t)length ? stop : (int64_t)length - 1;
    *first = start <= stop ? (size_t)start : 0;
    return start <= stop ? (size_t)(stop - start + 1) : 0;
}

static void lrange(struct call *call)
{
    struct range range;
    struct key key;
    size_t first;

    if (!parse_range(call, &range) || !call_read(call, call->argv[1], TYPE_LIST, &key))
        return;

    size_t count = clamp_range(range, list_length(key.entry), &first);
    list_reply_range(call, key.entry, first, count, LIST_FORWARD);
}

static void ltrim(struct call *call)
{
    struct range range;
    struct key key;
    size_t first;

    if (!parse_range(call, &range) || !call_write(call, call->argv[1], TYPE_LIST, &key))
        return;
    if (key.entry) {
        size_t length = list_length(key.entry);
        size_t count = clamp_range(range, length, &first);

        list_drop(&key, LIST_BACKWARD, length - first - count);
        list_drop(&key, LIST_FORWARD, first);
        if (count < length)
            list_announce_removal(call, &key, "ltrim");
        else /* no change, so no WATCH ends */
            changes_notify(call->server, &key, EVENT_LIST, "ltrim");
    }
    reply_ok(call->reply);
}

static void linsert(struct call *call)
{
    bool after = bytes_is(call->argv[2], "after");
    struct key key;

    if (!after && !bytes_is(call->argv[2], "before")) {
        call_fail_syntax(call);
        return;
    }
    if (!call_write(call, call->argv[1], TYPE_LIST, &key))
        return;
    if (!key.entry) {
        reply_integer(call->reply, 0);
        return;
    }

    struct list_reader reader = list_read_from(key.entry, 0, LIST_FORWARD);
    size_t length = list_length(key.entry);
    size_t pivot = list_search(&reader, call->argv[3], length);
    if (pivot == length) {
        reply_integer(call->reply, -1);
    } else if (!list_insert(&key, pivot + after, call->argv[4])) {
        call_fail_memory(call);
    } else {
        call_changed(call, &key, EVENT_LIST, "linsert");
        reply_count(call->reply, length + 1);
    }
}

/* A number whose sign says from which end to count. */
static bool parse_directed(struct call *call, struct bytes argument, size_t *count,
                           enum list_way *way)
{
    int64_t number;

    if (!call_integer_in(call, argument, -INT64_MAX, INT64_MAX, NULL, &number))
        return false;
    *count = (size_t)(number < 0 ? -number : number);
    *way = number < 0 ? LIST_BACKWARD : LIST_FORWARD;
    return true;
}

static void lrem(struct call *call)
{
    enum list_way way;
    struct key key;
    size_t limit;

    if (!parse_directed(call, call->argv[2], &limit, &way) ||
        !call_write(call, call->argv[1], TYPE_LIST, &key))
        return;

    size_t removed = key.entry ? list_purge(&key, call->argv[3], limit ? limit : SIZE_MAX, way) : 0;
    if (removed)
        list_announce_removal(call, &key, "lrem");
    reply_count(call->reply, removed);
}

struct search {
    enum list_way way;
    size_t rank;   /* of the first match that is wanted, from 1 */
    size_t wanted; /* matches */
    size_t reach;  /* elements to compare */
    bool as_array;
};

/* 0 stands for no limit. */
static bool parse_limit(struct call *call, struct bytes argument, const char *error, size_t *limit)
{
    int64_t number;

    if (!call_integer_in(call, argument, 0, INT64_MAX, error, &number))
        return false;
    *limit = number ? (size_t)number : SIZE_MAX;
    return true;
}

static bool parse_search_option(struct call *call, struct bytes name, struct bytes value,
                                struct search *search)
{
    if (bytes_is(name, "rank"))
        return parse_directed(call, value, &search->rank, &search->way) &&
               (search->rank ||
                call_fail(call, "ERR RANK can't be zero: use 1 to start from the first match, 2 "
                                "from the second ... or use negative to start from the end of "
                                "the list"));
    if (bytes_is(name, "maxlen"))
        return parse_limit(call, value, "ERR MAXLEN can't be negative", &search->reach);
    if (!bytes_is(name, "count"))
        return call_fail_syntax(call);
    search->as_array = true;
    return parse_limit(call, value, "ERR COUNT can't be negative", &search->wanted);
}

/* Replies with each position, and returns their number. */
static size_t reply_positions(struct call *call, const struct entry *entry,
                              const struct search *search)
{
    bool forward = search->way == LIST_FORWARD;
    size_t length = list_length(entry);
    size_t reach = search->reach < length ? search->reach : length;
    struct list_reader reader = list_read_from(entry, forward ? 0 : length - 1, search->way);
    size_t found = 0;

    for (size_t at = 0, rank = 1; found < search->wanted; at++, rank++) {
        at += list_search(&reader, call->argv[2], reach - at);
        if (at == reach)
            break;
        if (rank >= search->rank) {
            reply_count(call->reply, forward ? at : length - 1 - at);
            found++;
        }
    }
    return found;
}

static void lpos(struct call *call)
{
    struct search search = {.way = LIST_FORWARD, .rank = 1, .wanted = 1, .reach = SIZE_MAX};
    struct key key;

    for (size_t i = 3; i < call->argc; i += 2)
        if (i + 1 == call->argc
                ? !call_fail_syntax(call)
                : !parse_search_option(call, call->argv[i], call->argv[i + 1], &search))
            return;
    if (!call_read(call, call->argv[1], TYPE_LIST, &key))
        return;

    size_t mark = reply_mark(call->reply);
    size_t found = key.entry ? reply_positions(call, key.entry, &search) : 0;
    if (search.as_array)
        reply_open_at(call->reply, mark, REPLY_ARRAY, found);
    else if (!found)
        reply_null(call->reply);
}

static const struct command rows[] = {
    {"lpush", lpush, -3, COMMAND_WRITE | COMMAND_DENYOOM | COMMAND_FAST, ONE_KEY,
     "key element [element ...]", "Adds each element in turn at the head of a list."},
    {"rpush", rpush, -3, COMMAND_WRITE | COMMAND_DENYOOM | COMMAND_FAST, ONE_KEY,
     "key element [element ...]", "Adds each element in turn at the tail of a list."},
    {"lpushx", lpushx, -3, COMMAND_WRITE | COMMAND_DENYOOM | COMMAND_FAST, ONE_KEY,
     "key element [element ...]", "As LPUSH, if the list exists."},
    {"rpushx", rpushx, -3, COMMAND_WRITE | COMMAND_DENYOOM | COMMAND_FAST, ONE_KEY,
     "key element [element ...]", "As RPUSH, if the list exists."},
    {"llen", llen, 2, COMMAND_READONLY | COMMAND_FAST, ONE_KEY, "key", "The length of a list."},
    {"lindex", lindex, 3, COMMAND_READONLY, ONE_KEY, "key index", "The element at an index."},
    {"lset", lset, 4, COMMAND_WRITE | COMMAND_DENYOOM, ONE_KEY, "key index element",
     "Replaces the element at an index."},
    {"lrange", lrange, 4, COMMAND_READONLY, ONE_KEY, "key start stop",
     "The elements from one index to another."},
    {"ltrim", ltrim, 4, COMMAND_WRITE, ONE_KEY, "key start stop",
     "Keeps only the elements from one index to another."},
    {"linsert", linsert, 5, COMMAND_WRITE | COMMAND_DENYOOM, ONE_KEY,
     "key <BEFORE | AFTER> pivot element", "Adds an element beside the first that equals another."},
    {"lrem", lrem, 4, COMMAND_WRITE, ONE_KEY, "key count element",
     "Removes equal elements: so many from the head, from the tail if negative, or all for 0."},
    {"lpos", lpos, -3, COMMAND_READONLY, ONE_KEY,
     "key element [RANK rank] [COUNT num-matches] [MAXLEN len]", "Where an element is in a list."},
};

COMMAND_FAMILY(list_commands, "list", rows);
