#include "core/commands/deadline.h"

#include "core/base/number.h"

bool deadline_option(struct bytes word, struct time_form *form)
{
    bool in_seconds = bytes_is(word, "ex") || bytes_is(word, "exat");

    if (!in_seconds && !bytes_is(word, "px") && !bytes_is(word, "pxat"))
        return false;
    *form = (struct time_form){.unit_ms = in_seconds ? 1000 : 1, .relative = word.len == 2};
    return true;
}

bool deadline_fail(struct call *call)
{
    reply_error(call->reply, "ERR invalid expire time in '%s' command", call->verb->row->name);
    return false;
}

bool deadline_parse(struct call *call, struct bytes argument, struct time_form form, int64_t least,
                    int64_t *deadline)
{
    int64_t time;

    if (!call_integer(call, argument, &time))
        return false;
    if (time >= least && !__builtin_mul_overflow(time, form.unit_ms, deadline) &&
        !__builtin_add_overflow(*deadline, form.relative ? call->server->now_ms : 0, deadline))
        return true;
    return deadline_fail(call);
}

void deadline_apply(struct call *call, struct key *key, int64_t deadline)
{
    char digits[INTEGER_TEXT_SIZE];

    if (deadline_has_come(call, deadline)) {
        call_state(call, WORDS(WORD("DEL"), key->name));
        changes_remove(call->server, key, call->server->config.lazyfree.expire, EVENT_GENERIC,
                       "del");
        return;
    }
    key_set_deadline(key, deadline);
    call_changed(call, key, EVENT_GENERIC, "expire");
    if (call_is_propagated(call))
        call_state(call, WORDS(WORD("PEXPIREAT"), key->name, number_format(deadline, digits)));
}

bool deadline_remove(struct call *call, struct key *key)
{
    if (key_deadline(key) == NO_DEADLINE)
        return false;
    key_set_deadline(key, NO_DEADLINE);
    call_changed(call, key, EVENT_GENERIC, "persist");
    call_state(call, WORDS(WORD("PERSIST"), key->name));
    return true;
}

unsigned deadline_condition(struct bytes word)
{
    static const char *const words[] = {"nx", "xx", "gt", "lt"}; /* in the order of their bits */

    for (size_t i = 0; i < LENGTH_OF(words); i++)
        if (bytes_is(word, words[i]))
            return 1U << i;
    return 0;
}

bool deadline_conditions_hold(unsigned conditions, int64_t present, int64_t wanted)
{
    if (present == NO_DEADLINE)
        return !(conditions & (IF_ANY_DEADLINE | IF_LATER));
    return !(conditions & IF_NO_DEADLINE) && !(conditions & IF_LATER && wanted <= present) &&
           !(conditions & IF_SOONER && wanted >= present);
}

static bool parse_conditions(struct call *call, unsigned *conditions)
{
    for (size_t i = 3; i < call->argc; i++) {
        unsigned condition = deadline_condition(call->argv[i]);

        if (!condition) {
            reply_error(call->reply, "ERR Unsupported option %.*s", BYTES_SHOWN(call->argv[i]));
            return false;
        }
        *conditions |= condition;
    }
    if (*conditions & IF_NO_DEADLINE && *conditions != IF_NO_DEADLINE)
        return call_fail(call,
                         "ERR NX and XX, GT or LT options at the same time are not compatible");
    if (*conditions & IF_LATER && *conditions & IF_SOONER)
        return call_fail(call, "ERR GT and LT options at the same time are not compatible");
    return true;
}

static void set_deadline(struct call *call, struct time_form form)
{
    unsigned conditions = 0;
    int64_t deadline;

    if (!parse_conditions(call, &conditions) ||
        !deadline_parse(call, call->argv[2], form, INT64_MIN, &deadline))
        return;

    struct key key = call_find(call, call->argv[1]);
    bool applies = key.entry && deadline_conditions_hold(conditions, key_deadline(&key), deadline);
    if (applies)
        deadline_apply(call, &key, deadline);
    reply_integer(call->reply, applies);
}

static void show_deadline(struct call *call, struct time_form form)
{
    struct key key = call_peek(call, call->argv[1]);

    if (key_deadline(&key) == NO_DEADLINE) {
        reply_integer(call->reply, key.entry ? -1 : -2);
        return;
    }

    uint64_t time = (uint64_t)(key_deadline(&key) - (form.relative ? call->server->now_ms : 0));
    uint64_t unit = (uint64_t)form.unit_ms;
    reply_count(call->reply, (time + unit / 2) / unit);
}

static void expire(struct call *call)
{
    set_deadline(call, SECONDS_FROM_NOW);
}

static void pexpire(struct call *call)
{
    set_deadline(call, MILLISECONDS_FROM_NOW);
}

static void expireat(struct call *call)
{
    set_deadline(call, UNIX_SECONDS);
}

static void pexpireat(struct call *call)
{
    set_deadline(call, UNIX_MILLISECONDS);
}

static void ttl(struct call *call)
{
    show_deadline(call, SECONDS_FROM_NOW);
}

static void pttl(struct call *call)
{
    show_deadline(call, MILLISECONDS_FROM_NOW);
}

static void expiretime(struct call *call)
{
    show_deadline(call, UNIX_SECONDS);
}

static void pexpiretime(struct call *call)
{
    show_deadline(call, UNIX_MILLISECONDS);
}

static void persist(struct call *call)
{
    struct key key = call_find(call, call->argv[1]);

    reply_integer(call->reply, deadline_remove(call, &key));
}

static const struct command rows[] = {
    {"expire", expire, -3, COMMAND_WRITE | COMMAND_FAST, ONE_KEY, "key seconds [NX | XX | GT | LT]",
     "Makes a key expire in so many seconds."},
    {"pexpire", pexpire, -3, COMMAND_WRITE | COMMAND_FAST, ONE_KEY,
     "key milliseconds [NX | XX | GT | LT]", "Makes a key expire in so many milliseconds."},
    {"expireat", expireat, -3, COMMAND_WRITE | COMMAND_FAST, ONE_KEY,
     "key unix-time-seconds [NX | XX | GT | LT]", "Makes a key expire at a time in seconds."},
    {"pexpireat", pexpireat, -3, COMMAND_WRITE | COMMAND_FAST, ONE_KEY,
     "key unix-time-milliseconds [NX | XX | GT | LT]",
     "Makes a key expire at a time in milliseconds."},
    {"ttl", ttl, 2, COMMAND_READONLY | COMMAND_FAST, ONE_KEY, "key",
     "Seconds until a key expires."},
    {"pttl", pttl, 2, COMMAND_READONLY | COMMAND_FAST, ONE_KEY, "key",
     "Milliseconds until a key expires."},
    {"expiretime", expiretime, 2, COMMAND_READONLY | COMMAND_FAST, ONE_KEY, "key",
     "When a key expires, in Unix seconds."},
    {"pexpiretime", pexpiretime, 2, COMMAND_READONLY | COMMAND_FAST, ONE_KEY, "key",
     "When a key expires, in Unix milliseconds."},
    {"persist", persist, 2, COMMAND_WRITE | COMMAND_FAST, ONE_KEY, "key",
     "Takes a key's deadline away."},
};

COMMAND_FAMILY(deadline_commands, "generic", rows);
