/* Fields as numbers. */
#include <math.h>

#include "core/commands/members.h"
#include "core/store/hash.h"

/* An absent field counts as 0. */
static bool read_field(struct call *call, struct key *key, struct atom *value)
{
    if (!call_write(call, call->argv[1], TYPE_HASH, key))
        return false;
    if (!members_get(key_store(key), key->entry, atom_of(call->argv[2]), value))
        *value = atom_of_integer(0);
    return true;
}

static bool write_field(struct call *call, struct key *key, struct bytes value, const char *event)
{
    if (hash_put(key, call->argv[2], value, SAME_FIELD_DEADLINE, 1) == PUT_FAILED)
        return call_fail_memory(call);
    call_changed(call, key, EVENT_HASH, event);
    return true;
}

static void hincrby(struct call *call)
{
    char room[INTEGER_TEXT_SIZE];
    struct atom value;
    struct key key;
    int64_t amount;
    int64_t sum;

    if (!call_integer(call, call->argv[3], &amount) || !read_field(call, &key, &value))
        return;
    if (value.text)
        call_fail(call, "ERR hash value is not an integer");
    else if (__builtin_add_overflow(value.integer, amount, &sum))
        call_fail(call, "ERR increment or decrement would overflow");
    else if (write_field(call, &key, number_format(sum, room), "hincrby"))
        reply_integer(call->reply, sum);
}

static bool parse_amount(struct call *call, long double *amount)
{
    if (!number_parse_long_double(call->argv[3], amount))
        return call_fail(call, "ERR value is not a valid float");
    return isfinite(*amount) || call_fail(call, "ERR value is NaN or Infinity");
}

static void hincrbyfloat(struct call *call)
{
    char room[LONG_DOUBLE_TEXT_SIZE];
    long double amount;
    long double number;
    struct atom value;
    struct key key;

    if (!parse_amount(call, &amount) || !read_field(call, &key, &value))
        return;
    if (!number_parse_long_double(atom_bytes(value, room), &number)) {
        call_fail(call, "ERR hash value is not a float");
        return;
    }
    if (!isfinite(number + amount)) {
        call_fail(call, "ERR increment would produce NaN or Infinity");
        return;
    }

    struct bytes sum = number_format_long_double(number + amount, room);
    if (!write_field(call, &key, sum, "hincrbyfloat"))
        return;

    struct pair field = {.name = atom_of(call->argv[2]), .value = atom_of(sum)};
    if (call_is_propagated(call) && hash_get_deadline(&key, field.name, &field.deadline))
        call_state_field(call, &field);
    reply_bulk(call->reply, sum);
}

enum {
    FLAGS = COMMAND_WRITE | COMMAND_DENYOOM | COMMAND_FAST
};

static const struct command rows[] = {
    {"hincrby", hincrby, 4, FLAGS, KEY_AND_MEMBER(2), "key field increment",
     "Adds to a field's integer."},
    {"hincrbyfloat", hincrbyfloat, 4, FLAGS, KEY_AND_MEMBER(2), "key field increment",
     "Adds to a field's decimal number."},
};

COMMAND_FAMILY(hash_counter_commands, "hash", rows);
