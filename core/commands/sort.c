/* SORT: the members of a list, set or sorted set in order, weighed or replaced by other keys. */
#include "core/commands/sort.h"

#include "core/base/double.h"
#include "core/commands/call.h"
#include "core/commands/sort_order.h"
#include "core/store/hash.h"
#include "core/store/list.h"
#include "core/store/string.h"
#include "core/store/zset.h"
#include "core/veil.h"

struct sort {
    struct call *call;
    const struct bytes *by;
    const struct bytes *destination;
    int64_t offset;
    int64_t limit;
    size_t gets;
    bool unsorted;
    bool alphabetic;
    bool descending;

    struct sorter sorter;
    size_t first; /* of the sorter's members that are wanted */
    size_t count;
    bool bad_weight;
    struct buffer name; /* of the key that a pattern stands for */
};

/* ---- Options ---- */

/* How many arguments follow an option. */
static size_t operands_of(struct bytes option)
{
    if (bytes_is(option, "limit"))
        return 2;
    return bytes_is(option, "by") || bytes_is(option, "get") || bytes_is(option, "store");
}

/* The index of the first option of that name from `argv[i]` on, or 0. */
static size_t find_option(size_t argc, const struct bytes *argv, size_t i, const char *name)
{
    for (; i + 1 < argc; i += 1 + operands_of(argv[i]))
        if (bytes_is(argv[i], name))
            return i;
    return 0;
}

size_t sort_destination(size_t argc, const struct bytes *argv)
{
    size_t key = 0;

    for (size_t i = 2; (i = find_option(argc, argv, i, "store")); i += 2)
        key = i + 1;
    return key;
}

static bool parse_option(struct sort *sort, const struct bytes *option)
{
    struct call *call = sort->call;

    if (bytes_is(*option, "limit"))
        return call_integer(call, option[1], &sort->offset) &&
               call_integer(call, option[2], &sort->limit);
    if (bytes_is(*option, "asc") || bytes_is(*option, "desc")) {
        sort->descending = bytes_is(*option, "desc");
    } else if (bytes_is(*option, "alpha")) {
        sort->alphabetic = true;
    } else if (bytes_is(*option, "by")) {
        sort->by = &option[1];
        sort->unsorted |= !memchr(sort->by->data, '*', sort->by->len);
    } else if (bytes_is(*option, "get")) {
        sort->gets++;
    } else if (bytes_is(*option, "store") && call->verb->row->flags & COMMAND_WRITE) {
        sort->destination = &option[1];
    } else {
        return call_fail_syntax(call);
    }
    return true;
}

static bool parse_options(struct sort *sort)
{
    struct call *call = sort->call;

    for (size_t i = 2; i < call->argc; i += 1 + operands_of(call->argv[i])) {
        if (i + operands_of(call->argv[i]) >= call->argc)
            return call_fail_syntax(call);
        if (!parse_option(sort, &call->argv[i]))
            return false;
    }
    return true;
}

/* ---- Patterns ---- */

/* "#" is the member. Otherwise the member takes the place of the first "*" to name a string, or a
 * hash if "->field" follows. False if there is no such value. */
static bool look_up(struct sort *sort, struct bytes pattern, struct bytes member,
                    char room[static INTEGER_TEXT_SIZE], struct bytes *value)
{
    const char *end = pattern.data + pattern.len;
    const char *star = memchr(pattern.data, '*', pattern.len);

    *value = member;
    if (!star)
        return bytes_is(pattern, "#");

    const char *arrow = memmem(star, (size_t)(end - star), "->", 2);
    bool has_field = arrow && arrow + 2 < end;
    buffer_truncate(&sort->name, 0);
    buffer_append(&sort->name, pattern.data, (size_t)(star - pattern.data));
    buffer_append(&sort->name, member.data, member.len);
    buffer_append(&sort->name, star + 1, (size_t)((has_field ? arrow : end) - star - 1));
    if (sort->name.failed)
        return false;

    struct key key = call_look(sort->call, buffer_bytes(&sort->name));
    if (!key.entry || value_type(key.entry) != (has_field ? TYPE_HASH : TYPE_STRING))
        return false;
    if (has_field) {
        struct bytes field = {arrow + 2, (size_t)(end - arrow - 2)};

        if (expiry_has_due_fields(sort->call->server, &key))
            veil_view(sort->call->server, &key, &field, 1);
        return hash_get(key_store(&key), key.entry, field, room, value);
    }
    *value = string_get(key.entry, room);
    return true;
}

/* ---- Ordering ---- */

static void weigh(void *context, struct bytes member)
{
    struct sort *sort = context;
    char room[INTEGER_TEXT_SIZE];
    struct bytes weight = member;
    double number = 0;
    bool found = !sort->by || look_up(sort, *sort->by, member, room, &weight);

    if (!found)
        weight = bytes_of("");
    /* Redis reads a weight as a C string, except to order text for storing. */
    if (!sort->alphabetic || !sort->destination)
        weight.len = strnlen(weight.data, weight.len);
    if (sort->alphabetic) {
        sorter_add(&sort->sorter, member, found, weight);
    } else {
        /* Redis, unlike Valkey, takes an empty weight as 0, and passes the command on. */
        bool loosely = sort->call->server->expiry.applying;

        sort->bad_weight |=
            found && !(loosely ? double_parse_loosely : double_parse)(weight, &number);
        sorter_add(&sort->sorter, member, sorter_rank_of(number), member);
    }
}

/* Equal weights keep the order in which members come. */
static void keep(void *context, struct bytes member)
{
    sorter_add(context, member, 0, bytes_of(""));
}

static void keep_item(void *context, struct zset_item item)
{
    keep(context, item.member);
}

/* Takes the wanted members of a list or sorted set in its own order, without reading the rest. */
static void keep_window(struct sort *sort, const struct entry *entry, size_t length)
{
    char room[INTEGER_TEXT_SIZE];

    if (value_type(entry) == TYPE_ZSET) {
        size_t first = sort->descending ? length - sort->first - sort->count : sort->first;

        zset_visit(entry, (struct zset_range){first, sort->count, sort->descending}, keep_item,
                   &sort->sorter);
    } else {
        struct list_reader reader =
            sort->descending ? list_read_from(entry, length - 1 - sort->first, LIST_BACKWARD)
                             : list_read_from(entry, sort->first, LIST_FORWARD);

        for (size_t i = 0; i < sort->count; i++)
            keep(&sort->sorter, list_next(&reader, room));
    }
    sort->first = 0;
}

static void apply_limit(struct sort *sort, size_t length)
{
    size_t offset = sort->offset < 0 ? 0 : (size_t)sort->offset;
    size_t limit = sort->limit < 0 ? SIZE_MAX : (size_t)sort->limit;

    sort->first = offset < length ? offset : length;
    sort->count = limit < length - sort->first ? limit : length - sort->first;
}

static bool arrange(struct sort *sort, const struct entry *entry)
{
    const struct kind_ops *ops = value_ops(entry);

    /* What is stored must not depend on how a set happens to lie. */
    if (ops->type == TYPE_SET && sort->unsorted && sort->destination) {
        sort->by = NULL;
        sort->unsorted = false;
        sort->alphabetic = true;
    }
    sort->sorter.descending = sort->descending;
    apply_limit(sort, ops->length(entry));
    if (!sort->unsorted)
        ops->each(entry, weigh, sort);
    else if (ops->type == TYPE_SET)
        ops->each(entry, keep, &sort->sorter);
    else if (sort->count)
        keep_window(sort, entry, ops->length(entry));

    if (sort->bad_weight)
        return call_fail(sort->call, "ERR One or more scores can't be converted into double");
    return (!sort->name.failed && sorter_sort(&sort->sorter)) || call_fail_memory(sort->call);
}

/* ---- Output, to `list` or, if that is NULL, to the client. False if memory ran out. ---- */

static bool put_value(struct sort *sort, struct key *list, bool found, struct bytes value)
{
    if (list)
        return store_has_room(key_store(list), 0) &&
               list_insert(list, list_length(list->entry), found ? value : bytes_of(""));
    if (found)
        reply_bulk(sort->call->reply, value);
    else
        reply_null(sort->call->reply);
    return !sort->call->reply->buffer.failed;
}

static bool put_member(struct sort *sort, struct key *list, struct bytes member)
{
    const struct call *call = sort->call;
    char room[INTEGER_TEXT_SIZE];
    struct bytes value;

    if (!sort->gets)
        return put_value(sort, list, true, member);
    for (size_t i = 2; (i = find_option(call->argc, call->argv, i, "get")); i += 2) {
        bool found = look_up(sort, call->argv[i + 1], member, room, &value);

        if (sort->name.failed || !put_value(sort, list, found, value))
            return false;
    }
    return true;
}

static bool put_all(struct sort *sort, struct key *list)
{
    for (size_t i = 0; i < sort->count; i++)
        if (!put_member(sort, list, sorter_member(&sort->sorter, sort->first + i)))
            return false;
    return true;
}

static void reply_sorted(struct sort *sort)
{
    struct reply *reply = sort->call->reply;
    size_t mark = reply_mark(reply);

    reply_array(reply, sort->count * (sort->gets ? sort->gets : 1));
    if (!put_all(sort, NULL)) {
        buffer_truncate(&reply->buffer, mark);
        call_fail_memory(sort->call);
    }
}

static void gather(void *server, struct bytes element)
{
    propagate_gather(server, element);
}

/* Another server may order members of equal weight otherwise, or read a weight otherwise. */
static void state_list(struct call *call, const struct key *key)
{
    call_state(call, WORDS(WORD("DEL"), key->name));
    if (!key->entry)
        return;
    value_ops(key->entry)->each(key->entry, gather, call->server);
    call_state(call, WORDS(WORD("RPUSH"), key->name));
}

/* The list is built apart, since a pattern may yet name the destination, and building may fail. */
static void store_sorted(struct sort *sort)
{
    struct call *call = sort->call;
    struct keyspace apart;

    keyspace_init(&apart, call->space->store);

    struct key list = keyspace_find(&apart, *sort->destination);
    if (put_all(sort, &list)) {
        struct key key = call_find(call, *sort->destination);
        bool changes = list.entry || key.entry;

        if (list.entry) {
            key_take(&key, &list);
            call_changed(call, &key, EVENT_LIST, "sortstore");
        } else if (key.entry) {
            call_delete(call, &key);
        }
        if (changes && call_is_propagated(call))
            state_list(call, &key);
        reply_count(call->reply, list_length(key.entry));
    } else {
        call_fail_memory(call);
    }
    keyspace_clear(&apart, false);
}

static void sort_command(struct call *call)
{
    struct heap *heap = call->server->heap;
    struct sort sort = {
        .call = call, .limit = -1, .sorter = sorter_make(heap), .name = {.heap = heap}};

    if (!parse_options(&sort))
        return;

    struct key key = call_look(call, call->argv[1]);
    if (key.entry && !value_ops(key.entry)->each) {
        call_fail(call, "WRONGTYPE Operation against a key holding the wrong kind of value");
        return;
    }
    if (!key.entry || arrange(&sort, key.entry))
        (sort.destination ? store_sorted : reply_sorted)(&sort);
    sorter_free(&sort.sorter);
    buffer_free(&sort.name);
}

#define SORT_SYNTAX                                                                                \
    "key [BY pattern] [LIMIT offset count] [GET pattern [GET pattern ...]] [ASC | DESC] [ALPHA]"

static const struct command rows[] = {
    {"sort", sort_command, -2, COMMAND_WRITE | COMMAND_DENYOOM, ONE_KEY,
     SORT_SYNTAX " [STORE destination]",
     "Orders the members of a list, set or sorted set, and returns or stores them."},
    {"sort_ro", sort_command, -2, COMMAND_READONLY, ONE_KEY, SORT_SYNTAX,
     "The same as SORT, without STORE."},
};

COMMAND_FAMILY(sort_commands, "generic", rows);
