/* SORT: the members of a list, set or sorted set in order, weighed or replaced by other keys. */
#include "core/commands/sort.h"

#include <endian.h>
#include <stdlib.h>

#include "core/base/double.h"
#include "core/commands/call.h"
#include "core/store/hash.h"
#include "core/store/list.h"
#include "core/store/string.h"

/* A member to be sorted. Most comparisons need only `rank`, and so touch no other memory. */
struct item {
    uint64_t rank; /* orders as the weight does, or as the first bytes of it */
    size_t at;     /* in `texts`, which also gives the original order */
};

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

    /* Of the members as they come, those from `first` up to `end` are wanted. */
    size_t first;
    size_t end;
    size_t seen;
    bool bad_weight;
    struct buffer items;
    struct buffer texts; /* each member, and its weight if that is another key's text */
    struct buffer name;  /* of the key that a pattern stands for */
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
    if (has_field)
        return hash_get(key_store(&key), key.entry,
                        (struct bytes){arrow + 2, (size_t)(end - arrow - 2)}, room, value);
    *value = string_get(key.entry, room);
    return true;
}

/* ---- Ordering ---- */

static void keep_text(struct sort *sort, struct bytes text)
{
    char length[10];

    buffer_append(&sort->texts, length, (size_t)(varint_write(length, text.len) - length));
    buffer_append(&sort->texts, text.data, text.len);
}

static struct bytes text_at(const char *at)
{
    struct bytes text;

    text.data = varint_read(at, &text.len);
    return text;
}

static struct bytes member_of(const struct sort *sort, const struct item *item)
{
    return text_at(buffer_bytes(&sort->texts).data + item->at);
}

/* Redis reads a weight as a C string, except to order text for storing. */
static struct bytes significant_part(const struct sort *sort, struct bytes weight)
{
    if (!sort->alphabetic || !sort->destination)
        weight.len = strnlen(weight.data, weight.len);
    return weight;
}

static uint64_t rank_of_number(double number)
{
    uint64_t bits;

    number += 0.0; /* makes -0 into 0 */
    memcpy(&bits, &number, sizeof bits);
    return bits >> 63 ? ~bits : bits | UINT64_C(1) << 63;
}

/* Above 0, which is left for a weight that is missing. */
static uint64_t rank_of_text(struct bytes text)
{
    uint64_t bits = 0;

    memcpy(&bits, text.data, text.len < sizeof bits ? text.len : sizeof bits);
    return be64toh(bits) | 1;
}

static uint64_t weigh(struct sort *sort, struct bytes member)
{
    char room[INTEGER_TEXT_SIZE];
    struct bytes weight = member;
    double number = 0;
    bool found = !sort->by || look_up(sort, *sort->by, member, room, &weight);

    weight = found ? significant_part(sort, weight) : bytes_of("");
    if (!sort->alphabetic) {
        sort->bad_weight |= found && !double_parse(weight, &number);
        return rank_of_number(number);
    }
    if (sort->by)
        keep_text(sort, weight);
    return found ? rank_of_text(weight) : 0;
}

static void collect(void *context, struct bytes member)
{
    struct sort *sort = context;
    struct item item = {.at = buffer_length(&sort->texts)};
    size_t index = sort->seen++;

    if (index < sort->first || index >= sort->end)
        return;
    keep_text(sort, member);
    if (!sort->unsorted)
        item.rank = weigh(sort, member);
    buffer_append(&sort->items, &item, sizeof item);
}

/* What decides between items of one rank. */
static struct bytes tie_breaker(const struct sort *sort, const struct item *item)
{
    struct bytes member = member_of(sort, item);

    if (!sort->alphabetic)
        return member;
    return sort->by ? text_at(member.data + member.len) : significant_part(sort, member);
}

static int compare(const void *left, const void *right, void *context)
{
    const struct sort *sort = context;
    const struct item *a = sort->descending ? right : left;
    const struct item *b = sort->descending ? left : right;

    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;

    int order = bytes_compare(tie_breaker(sort, a), tie_breaker(sort, b));
    if (order)
        return order;
    return (a->at < b->at) != sort->descending ? -1 : 1;
}

static void reverse(struct item *items, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        struct item item = items[i];

        items[i] = items[count - 1 - i];
        items[count - 1 - i] = item;
    }
}

/* A set has no order to reverse, and what is stored must not depend on how it happens to lie. */
static void adapt_to_set(struct sort *sort)
{
    if (sort->unsorted && sort->destination) {
        sort->by = NULL;
        sort->unsorted = false;
        sort->alphabetic = true;
    }
    sort->descending &= !sort->unsorted;
}

/* Finds the `*count` items that LIMIT selects, in their final order. */
static bool arrange(struct sort *sort, const struct entry *entry, struct item **items,
                    size_t *count)
{
    size_t length = value_ops(entry)->length(entry);
    size_t skipped = sort->offset < 0 ? 0 : (size_t)sort->offset;

    skipped = skipped < length ? skipped : length;
    /* A negative limit becomes a huge one. */
    *count = (size_t)sort->limit < length - skipped ? (size_t)sort->limit : length - skipped;
    if (value_type(entry) == TYPE_SET)
        adapt_to_set(sort);
    sort->end = length;
    if (sort->unsorted) {
        sort->first = sort->descending ? length - skipped - *count : skipped;
        sort->end = sort->first + *count;
    }
    value_ops(entry)->each(entry, collect, sort);
    if (sort->items.failed || sort->texts.failed || sort->name.failed)
        return call_fail_memory(sort->call);
    if (sort->bad_weight)
        return call_fail(sort->call, "ERR One or more scores can't be converted into double");

    *items = (struct item *)sort->items.data;
    if (!sort->unsorted) {
        qsort_r(*items, length, sizeof **items, compare, sort);
        *items += skipped;
    } else if (sort->descending) {
        reverse(*items, *count);
    }
    return true;
}

/* ---- Output, to `list` or, if that is NULL, to the client. False if memory ran out. ---- */

static bool put_value(struct sort *sort, struct key *list, bool found, struct bytes value)
{
    if (list)
        return list_insert(list, list_length(list->entry), found ? value : bytes_of(""));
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

static bool put_all(struct sort *sort, struct key *list, const struct item *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!put_member(sort, list, member_of(sort, &items[i])))
            return false;
    return true;
}

static void reply_sorted(struct sort *sort, const struct item *items, size_t count)
{
    struct reply *reply = sort->call->reply;
    size_t mark = reply_mark(reply);

    reply_array(reply, count * (sort->gets ? sort->gets : 1));
    if (!put_all(sort, NULL, items, count)) {
        buffer_truncate(&reply->buffer, mark);
        call_fail_memory(sort->call);
    }
}

/* The list is built apart, since a pattern may yet name the destination, and building may fail. */
static void store_sorted(struct sort *sort, const struct item *items, size_t count)
{
    struct call *call = sort->call;
    struct keyspace apart;

    keyspace_init(&apart, call->space->store);

    struct key list = keyspace_find(&apart, *sort->destination);
    if (put_all(sort, &list, items, count)) {
        struct key key = call_find(call, *sort->destination);

        if (list.entry) {
            key_take(&key, &list);
            call_changed(call, &key, EVENT_LIST, "sortstore");
        } else if (key.entry) {
            call_delete(call, &key);
        }
        reply_count(call->reply, list_length(key.entry));
    } else {
        call_fail_memory(call);
    }
    keyspace_clear(&apart);
}

static void sort_command(struct call *call)
{
    struct buffer empty = {.heap = call->server->heap};
    struct sort sort = {.call = call, .limit = -1, .items = empty, .texts = empty, .name = empty};
    struct item *items = NULL;
    size_t count = 0;

    if (!parse_options(&sort))
        return;

    struct key key = call_look(call, call->argv[1]);
    if (key.entry && !value_ops(key.entry)->each) {
        call_fail(call, "WRONGTYPE Operation against a key holding the wrong kind of value");
        return;
    }
    if (!key.entry || arrange(&sort, key.entry, &items, &count))
        (sort.destination ? store_sorted : reply_sorted)(&sort, items, count);
    buffer_free(&sort.items);
    buffer_free(&sort.texts);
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
