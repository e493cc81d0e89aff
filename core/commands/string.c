#include "core/store/string.h"
#include "core/commands/deadline.h"
#include "core/commands/span.h"
#include "core/commands/string_condition.h"

static void reply_string(struct reply *reply, const struct entry *entry)
{
    char room[INTEGER_TEXT_SIZE];

    if (entry)
        reply_bulk(reply, string_get(entry, room));
    else
        reply_null(reply);
}

/* Reads the key at argv[1], and replies with its value. */
static bool get_key(struct call *call, struct key *key)
{
    if (!call_read(call, call->argv[1], TYPE_STRING, key))
        return false;
    reply_string(call->reply, key->entry);
    return true;
}

/* In a transaction, or in a mode that holds replies back, the reply may not leave yet. */
static void get(struct call *call)
{
    bool may_leave = call->client->last_verb == call->verb && !call->client->modes;
    char room[INTEGER_TEXT_SIZE];
    struct key key;

    if (!call_read(call, call->argv[1], TYPE_STRING, &key))
        return;
    if (key.entry && may_leave)
        reply_last_bulk(call->reply, string_get(key.entry, room));
    else
        reply_string(call->reply, key.entry);
}

static void getdel(struct call *call)
{
    struct key key;

    if (get_key(call, &key) && key.entry) {
        call_delete(call, &key);
        call_state(call, WORDS(WORD("DEL"), key.name));
    }
}

static void mget(struct call *call)
{
    reply_array(call->reply, call->argc - 1);
    for (size_t i = 1; i < call->argc; i++) {
        call_prefetch(call, 1, 1, i);

        struct key key = call_look(call, call->argv[i]);
        reply_string(call->reply,
                     key.entry && value_type(key.entry) == TYPE_STRING ? key.entry : NULL);
    }
}

/* ---- SET and its kin ---- */

/* What SET or GETEX is told to do with the deadline. An option may be repeated, but not mixed. */
struct deadline_choice {
    struct bytes option; /* empty if there was none */
    struct time_form form;
    const struct bytes *time; /* NULL for KEEPTTL and PERSIST */
};

/* Takes the option at `*i`. `timeless` is the one that has no time after it. */
static bool choose_deadline(const struct call *call, size_t *i, const char *timeless,
                            struct deadline_choice *choice)
{
    struct bytes word = call->argv[*i];

    if (choice->option.len && (choice->option.len != word.len ||
                               strncasecmp(choice->option.data, word.data, word.len) != 0))
        return false;
    choice->option = word;
    if (bytes_is(word, timeless))
        return true;
    choice->time = &call->argv[++*i];
    return *i < call->argc && deadline_option(word, &choice->form);
}

static void getex(struct call *call)
{
    struct deadline_choice choice = {0};
    int64_t deadline = NO_DEADLINE;
    struct key key;

    for (size_t i = 2; i < call->argc; i++) {
        if (!choose_deadline(call, &i, "persist", &choice)) {
            call_fail_syntax(call);
            return;
        }
    }
    if ((choice.time && !deadline_parse(call, *choice.time, choice.form, 1, &deadline)) ||
        !get_key(call, &key) || !key.entry)
        return;
    if (choice.time)
        deadline_apply(call, &key, deadline);
    else if (choice.option.len)
        deadline_remove(call, &key);
}

/* Stores a value, with a deadline that is new if `announce_deadline`. On failure the error
 * replaces whatever has been replied since `mark`. */
static bool store(struct call *call, struct key *key, struct bytes value, int64_t deadline,
                  bool announce_deadline, size_t mark)
{
    if (announce_deadline && deadline_has_come(call, deadline)) {
        if (key->entry)
            call_delete(call, key);
        return true;
    }
    if (!string_set(key, value, deadline)) {
        buffer_truncate(&call->reply->buffer, mark);
        return call_fail_memory(call);
    }
    call_changed(call, key, EVENT_STRING, "set");
    if (announce_deadline)
        call_changed(call, key, EVENT_GENERIC, "expire");
    return true;
}

static bool store_plain(struct call *call, struct key *key, struct bytes value)
{
    return store(call, key, value, NO_DEADLINE, false, reply_mark(call->reply));
}

struct set_options {
    bool if_absent;
    bool if_present;
    bool get;
    struct string_condition condition;
    struct deadline_choice deadline;
};

/* A condition may be repeated, but not mixed with another. */
static bool choose_condition(const struct call *call, size_t *i, struct set_options *options)
{
    struct string_condition *chosen = &options->condition;
    struct string_condition next;

    if (*i + 1 == call->argc || !string_condition_parse(&call->argv[*i], &next) ||
        (chosen->operand &&
         (next.negated != chosen->negated || next.by_digest != chosen->by_digest)))
        return false;
    *chosen = next;
    ++*i;
    return true;
}

static bool parse_set_options(struct call *call, size_t first, struct set_options *options)
{
    for (size_t i = first; i < call->argc; i++) {
        if (bytes_is(call->argv[i], "nx"))
            options->if_absent = true;
        else if (bytes_is(call->argv[i], "xx"))
            options->if_present = true;
        else if (bytes_is(call->argv[i], "get"))
            options->get = true;
        else if (!choose_condition(call, &i, options) &&
                 !choose_deadline(call, &i, "keepttl", &options->deadline))
            return call_fail_syntax(call);
    }
    return options->if_absent + options->if_present + !!options->condition.operand <= 1 ||
           call_fail_syntax(call);
}

static bool presence_suits(const struct key *key, const struct set_options *options)
{
    return key->entry ? !options->if_absent : !options->if_present;
}

/* States what a key has become, which is `value` or nothing. */
static void state_string(struct call *call, const struct key *key, struct bytes value)
{
    char digits[INTEGER_TEXT_SIZE];

    if (!key->entry)
        call_state(call, WORDS(WORD("DEL"), key->name));
    else if (key_deadline(key) == NO_DEADLINE)
        call_state(call, WORDS(WORD("SET"), key->name, value));
    else
        call_state(call, WORDS(WORD("SET"), key->name, value, WORD("PXAT"),
                               number_format(key_deadline(key), digits)));
}

/* `deadline` is the choice's time, if it has one. */
static bool store_as_chosen(struct call *call, struct key *key, struct bytes value,
                            const struct deadline_choice *choice, int64_t deadline, size_t mark)
{
    if (choice->option.len && !choice->time)
        deadline = key_deadline(key);
    if (!store(call, key, value, deadline, choice->time != NULL, mark))
        return false;
    if (call_is_propagated(call))
        state_string(call, key, value);
    return true;
}

static void set_with(struct call *call, struct bytes value, const struct set_options *options)
{
    const struct deadline_choice *choice = &options->deadline;
    size_t mark = reply_mark(call->reply);
    int64_t deadline = NO_DEADLINE;
    struct key key;

    if (choice->time && !deadline_parse(call, *choice->time, choice->form, 1, &deadline))
        return;
    if (!options->get)
        key = call_find(call, call->argv[1]);
    else if (!call_read(call, call->argv[1], TYPE_STRING, &key))
        return;

    bool applies = presence_suits(&key, options);
    if (options->condition.operand &&
        !string_condition_test(call, &options->condition, &key, &applies))
        return;
    if (options->get || !applies)
        reply_string(call->reply, options->get ? key.entry : NULL);
    if (applies && store_as_chosen(call, &key, value, choice, deadline, mark) && !options->get)
        reply_ok(call->reply);
}

static void set(struct call *call)
{
    struct set_options options = {0};

    if (parse_set_options(call, 3, &options))
        set_with(call, call->argv[2], &options);
}

static void getset(struct call *call)
{
    set_with(call, call->argv[2], &(struct set_options){.get = true});
}

static void set_expiring(struct call *call, struct time_form form)
{
    struct set_options options = {.deadline = {.form = form, .time = &call->argv[2]}};

    set_with(call, call->argv[3], &options);
}

static void setex(struct call *call)
{
    set_expiring(call, SECONDS_FROM_NOW);
}

static void psetex(struct call *call)
{
    set_expiring(call, MILLISECONDS_FROM_NOW);
}

static bool has_pairs(struct call *call)
{
    return call->argc % 2 || call_fail_arity(call);
}

static bool store_pairs(struct call *call)
{
    for (size_t i = 1; i < call->argc; i += 2) {
        call_prefetch(call, 1, 2, i);

        struct key key = call_find(call, call->argv[i]);
        if (!store_plain(call, &key, call->argv[i + 1]))
            return false;
    }
    return true;
}

static void mset(struct call *call)
{
    if (has_pairs(call) && store_pairs(call))
        reply_ok(call->reply);
}

/* Of the pairs from `argv[first]` up to `argv[end]`. If not, it has replied 0. */
static bool all_suit(struct call *call, size_t first, size_t end, const struct set_options *options)
{
    for (size_t i = first; i < end && (options->if_absent || options->if_present); i += 2) {
        struct key key = call_find(call, call->argv[i]);

        if (!presence_suits(&key, options)) {
            reply_integer(call->reply, 0);
            return false;
        }
    }
    return true;
}

static void msetnx(struct call *call)
{
    if (has_pairs(call) &&
        all_suit(call, 1, call->argc, &(struct set_options){.if_absent = true}) &&
        store_pairs(call))
        reply_integer(call->reply, 1);
}

/* Sets `*end` to the index after the pairs. */
static bool parse_msetex(struct call *call, size_t *end, struct set_options *options)
{
    int64_t count;

    if (!call_integer_in(call, call->argv[1], 1, INT32_MAX,
                         "ERR invalid numkeys value or out of range", &count))
        return false;
    *end = 2 + 2 * (size_t)count;
    return parse_set_options(call, *end, options) &&
           ((*end <= call->argc && !options->get && !options->condition.operand) ||
            call_fail_syntax(call));
}

static void msetex(struct call *call)
{
    struct set_options options = {0};
    const struct deadline_choice *choice = &options.deadline;
    int64_t deadline = NO_DEADLINE;
    size_t end;

    if (!parse_msetex(call, &end, &options) ||
        (choice->time && !deadline_parse(call, *choice->time, choice->form, 1, &deadline)) ||
        !all_suit(call, 2, end, &options))
        return;
    for (size_t i = 2; i < end; i += 2) {
        struct key key = call_find(call, call->argv[i]);

        if (!store_as_chosen(call, &key, call->argv[i + 1], choice, deadline,
                             reply_mark(call->reply)))
            return;
    }
    reply_integer(call->reply, 1);
}

/* ---- Parts of a string ---- */

static size_t length_of(const struct key *key)
{
    return key->entry ? string_length(key->entry) : 0;
}

static void strlen_command(struct call *call)
{
    struct key key;

    if (call_read(call, call->argv[1], TYPE_STRING, &key))
        reply_count(call->reply, length_of(&key));
}

/* Writes `part` at `offset`, and replies with the new length. */
static void overwrite(struct call *call, struct key *key, size_t offset, struct bytes part,
                      const char *event)
{
    if (!call_string_fits(call, offset, part.len))
        return;

    char *bytes = string_open(key, offset + part.len);
    if (!bytes) {
        call_fail_memory(call);
        return;
    }
    memcpy(bytes + offset, part.data, part.len);
    call_changed(call, key, EVENT_STRING, event);
    reply_count(call->reply, length_of(key));
}

static void append(struct call *call)
{
    struct key key;

    if (call_write(call, call->argv[1], TYPE_STRING, &key))
        overwrite(call, &key, length_of(&key), call->argv[2], "append");
}

static void setrange(struct call *call)
{
    int64_t offset;
    struct key key;

    if (!call_integer(call, call->argv[2], &offset))
        return;
    if (offset < 0) {
        call_fail(call, "ERR offset is out of range");
        return;
    }
    if (!call_write(call, call->argv[1], TYPE_STRING, &key))
        return;
    if (call->argv[3].len)
        overwrite(call, &key, (size_t)offset, call->argv[3], "setrange");
    else
        reply_count(call->reply, length_of(&key));
}

static void getrange(struct call *call)
{
    char room[INTEGER_TEXT_SIZE];
    struct span span;
    struct key key;

    if (!call_integer(call, call->argv[2], &span.first) ||
        !call_integer(call, call->argv[3], &span.last) ||
        !call_read(call, call->argv[1], TYPE_STRING, &key))
        return;

    struct bytes value = key.entry ? string_get(key.entry, room) : bytes_of("");
    if (span_is_backwards(span) || !span_clamp(&span, value.len))
        reply_text(call->reply, "");
    else
        reply_bulk(call->reply,
                   (struct bytes){value.data + span.first, (size_t)(span.last - span.first + 1)});
}

static const struct command rows[] = {
    {"get", get, 2, COMMAND_READONLY | COMMAND_FAST, ONE_KEY, "key", "A key's string."},
    {"getdel", getdel, 2, COMMAND_WRITE | COMMAND_FAST, ONE_KEY, "key",
     "Returns a key's string, and deletes the key."},
    {"getex", getex, -2, COMMAND_WRITE | COMMAND_FAST, ONE_KEY,
     "key [" DEADLINE_SYNTAX " | PERSIST]", "Returns a key's string, and changes its deadline."},
    {"mget", mget, -2, COMMAND_READONLY | COMMAND_FAST, ALL_KEYS, "key [key ...]",
     "The strings of several keys."},
    {"set", set, -3, COMMAND_WRITE | COMMAND_DENYOOM, ONE_KEY,
     "key value [NX | XX | IFEQ value | IFNE value | IFDEQ digest | IFDNE digest] [GET] "
     "[" DEADLINE_SYNTAX " | KEEPTTL]",
     "Stores a string, in place of any value."},
    {"getset", getset, 3, COMMAND_WRITE | COMMAND_DENYOOM | COMMAND_FAST, ONE_KEY, "key value",
     "Stores a string, and returns the one before."},
    {"setnx", msetnx, 3, COMMAND_WRITE | COMMAND_DENYOOM | COMMAND_FAST, ONE_KEY, "key value",
     "Stores a string if the key is absent."},
    {"setex", setex, 4, COMMAND_WRITE | COMMAND_DENYOOM, ONE_KEY, "key seconds value",
     "Stores a string for so many seconds."},
    {"psetex", psetex, 4, COMMAND_WRITE | COMMAND_DENYOOM, ONE_KEY, "key milliseconds value",
     "Stores a string for so many milliseconds."},
    {"mset", mset, -3, COMMAND_WRITE | COMMAND_DENYOOM, KEYS(1, -1, 2), "key value [key value ...]",
     "Stores several strings."},
    {"msetnx", msetnx, -3, COMMAND_WRITE | COMMAND_DENYOOM, KEYS(1, -1, 2),
     "key value [key value ...]", "Stores several strings if all the keys are absent."},
    {"msetex", msetex, -4, COMMAND_WRITE | COMMAND_DENYOOM, COUNTED_PAIRS(1),
     "numkeys key value [key value ...] [NX | XX] [" DEADLINE_SYNTAX " | KEEPTTL]",
     "Stores several strings with one deadline: all of them, or none."},
    {"strlen", strlen_command, 2, COMMAND_READONLY | COMMAND_FAST, ONE_KEY, "key",
     "The length of a string."},
    {"append", append, 3, COMMAND_WRITE | COMMAND_DENYOOM | COMMAND_FAST, ONE_KEY, "key value",
     "Adds to the end of a string."},
    {"setrange", setrange, 4, COMMAND_WRITE | COMMAND_DENYOOM, ONE_KEY, "key offset value",
     "Overwrites part of a string, padding it with zeros if need be."},
    {"getrange", getrange, 4, COMMAND_READONLY, ONE_KEY, "key start end", "Part of a string."},
    {"substr", getrange, 4, COMMAND_READONLY, ONE_KEY, "key start end", "The same as GETRANGE."},
};

COMMAND_FAMILY(string_commands, "string", rows);
