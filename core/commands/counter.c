/* Strings as numbers. */
#include <math.h>

#include "core/commands/call.h"
#include "core/store/string.h"

static void add(struct call *call, int64_t amount)
{
    int64_t value = 0;
    struct key key;

    if (!call_write(call, call->argv[1], TYPE_STRING, &key))
        return;
    if (key.entry && !string_get_integer(key.entry, &value)) {
        call_fail(call, "ERR value is not an integer or out of range");
        return;
    }
    if (__builtin_add_overflow(value, amount, &value)) {
        call_fail(call, "ERR increment or decrement would overflow");
        return;
    }
    string_set_integer(&key, value, key_deadline(&key));
    call_changed(call, &key, EVENT_STRING, "incrby");
    reply_integer(call->reply, value);
}

static void incr(struct call *call)
{
    add(call, 1);
}

static void decr(struct call *call)
{
    add(call, -1);
}

static void incrby(struct call *call)
{
    int64_t amount;

    if (call_integer(call, call->argv[2], &amount))
        add(call, amount);
}

static void decrby(struct call *call)
{
    int64_t amount;

    if (!call_integer(call, call->argv[2], &amount))
        return;
    if (amount == INT64_MIN)
        call_fail(call, "ERR decrement would overflow");
    else
        add(call, -amount);
}

static void incrbyfloat(struct call *call)
{
    char room[LONG_DOUBLE_TEXT_SIZE];
    long double value = 0;
    long double amount;
    struct key key;

    if (!call_write(call, call->argv[1], TYPE_STRING, &key))
        return;
    if ((key.entry && !number_parse_long_double(string_get(key.entry, room), &value)) ||
        !number_parse_long_double(call->argv[2], &amount)) {
        call_fail(call, "ERR value is not a valid float");
        return;
    }
    if (!isfinite(value + amount)) {
        call_fail(call, "ERR increment would produce NaN or Infinity");
        return;
    }

    struct bytes sum = number_format_long_double(value + amount, room);
    if (!string_set(&key, sum, key_deadline(&key))) {
        call_fail_memory(call);
        return;
    }
    call_changed(call, &key, EVENT_STRING, "incrbyfloat");
    call_state(call, WORDS(WORD("SET"), key.name, sum, WORD("KEEPTTL")));
    reply_bulk(call->reply, sum);
}

enum {
    FLAGS = COMMAND_WRITE | COMMAND_DENYOOM | COMMAND_FAST
};

static const struct command rows[] = {
    {"incr", incr, 2, FLAGS, ONE_KEY, "key", "Adds one to an integer."},
    {"decr", decr, 2, FLAGS, ONE_KEY, "key", "Takes one from an integer."},
    {"incrby", incrby, 3, FLAGS, ONE_KEY, "key increment", "Adds to an integer."},
    {"decrby", decrby, 3, FLAGS, ONE_KEY, "key decrement", "Takes from an integer."},
    {"incrbyfloat", incrbyfloat, 3, FLAGS, ONE_KEY, "key increment", "Adds to a decimal number."},
};

COMMAND_FAMILY(counter_commands, "string", rows);
