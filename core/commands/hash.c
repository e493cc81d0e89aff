/* Hashes: fields with values. */
#include "core/store/hash.h"

#include "core/commands/members.h"

/* If memory runs out, the fields before that point stay set. */
static bool set_fields(struct call *call, size_t *added)
{
    enum put_result result = PUT_PRESENT;
    struct key key;
    size_t i = 2;

    if (call->argc % 2)
        return call_fail_arity(call);
    if (!call_write(call, call->argv[1], TYPE_HASH, &key))
        return false;
    for (; i < call->argc; i += 2) {
        call_prefetch_members(call, &key, 2, i);
        result =
            hash_put(&key, call->argv[i], call->argv[i + 1], NO_FIELD_DEADLINE, call->argc / 2 - 1);
        if (result == PUT_FAILED)
            break;
        *added += result == PUT_ADDED;
    }
    if (i > 2)
        call_changed(call, &key, EVENT_HASH, "hset");
    return result != PUT_FAILED || call_fail_memory(call);
}

static void hset(struct call *call)
{
    size_t added = 0;

    if (set_fields(call, &added))
        reply_count(call->reply, added);
}

static void hmset(struct call *call)
{
    size_t added = 0;

    if (set_fields(call, &added))
        reply_ok(call->reply);
}

static void hsetnx(struct call *call)
{
    struct key key;

    if (!call_write(call, call->argv[1], TYPE_HASH, &key))
        return;
    if (members_get(key_store(&key), key.entry, atom_of(call->argv[2]), NULL)) {
        reply_integer(call->reply, 0);
    } else if (hash_put(&key, call->argv[2], call->argv[3], NO_FIELD_DEADLINE, 1) == PUT_FAILED) {
        call_fail_memory(call);
    } else {
        call_changed(call, &key, EVENT_HASH, "hset");
        reply_integer(call->reply, 1);
    }
}

static void hget(struct call *call)
{
    struct key key;

    if (call_read(call, call->argv[1], TYPE_HASH, &key))
        reply_field(call->reply, &key, call->argv[2]);
}

static void hmget(struct call *call)
{
    struct key key;

    if (!call_read(call, call->argv[1], TYPE_HASH, &key))
        return;
    reply_array(call->reply, call->argc - 2);
    for (size_t i = 2; i < call->argc; i++) {
        call_prefetch_members(call, &key, 1, i);
        reply_field(call->reply, &key, call->argv[i]);
    }
}

static void hstrlen(struct call *call)
{
    struct atom value;
    struct key key;

    if (!call_read(call, call->argv[1], TYPE_HASH, &key))
        return;

    bool found = members_get(key_store(&key), key.entry, atom_of(call->argv[2]), &value);
    reply_count(call->reply, found ? atom_length(value) : 0);
}

static void hexists(struct call *call)
{
    members_exists_command(call, TYPE_HASH);
}

static void hlen(struct call *call)
{
    members_count_command(call, TYPE_HASH);
}

static void hdel(struct call *call)
{
    members_remove_command(call, TYPE_HASH, "hdel");
}

static void hgetall(struct call *call)
{
    members_all_command(call, TYPE_HASH, REPLY_MAP, NAMES_AND_VALUES);
}

static void hkeys(struct call *call)
{
    members_all_command(call, TYPE_HASH, REPLY_ARRAY, NAMES);
}

static void hvals(struct call *call)
{
    members_all_command(call, TYPE_HASH, REPLY_ARRAY, VALUES);
}

static void hscan(struct call *call)
{
    members_scan_command(call, TYPE_HASH);
}

static void hrandfield(struct call *call)
{
    members_random_command(call, TYPE_HASH);
}

enum {
    SETS = COMMAND_WRITE | COMMAND_DENYOOM | COMMAND_FAST,
    GETS = COMMAND_READONLY | COMMAND_FAST,
};

static const struct command rows[] = {
    {"hset", hset, -4, SETS, KEY_AND_MEMBER(2), "key field value [field value ...]",
     "Stores fields, and counts the new ones."},
    {"hmset", hmset, -4, SETS, KEY_AND_MEMBER(2), "key field value [field value ...]",
     "The same as HSET, but answers OK."},
    {"hsetnx", hsetnx, 4, SETS, KEY_AND_MEMBER(2), "key field value",
     "Stores a field if it is absent."},
    {"hget", hget, 3, GETS, KEY_AND_MEMBER(2), "key field", "The value of a field."},
    {"hmget", hmget, -3, GETS, KEY_AND_MEMBER(2), "key field [field ...]",
     "The values of several fields."},
    {"hstrlen", hstrlen, 3, GETS, KEY_AND_MEMBER(2), "key field", "The length of a field's value."},
    {"hexists", hexists, 3, GETS, KEY_AND_MEMBER(2), "key field", "Whether a hash has a field."},
    {"hlen", hlen, 2, GETS, ONE_KEY, "key", "How many fields a hash has."},
    {"hdel", hdel, -3, COMMAND_WRITE | COMMAND_FAST, KEY_AND_MEMBER(2), "key field [field ...]",
     "Removes fields, and the key with its last."},
    {"hgetall", hgetall, 2, COMMAND_READONLY, ONE_KEY, "key", "Every field with its value."},
    {"hkeys", hkeys, 2, COMMAND_READONLY, ONE_KEY, "key", "Every field's name."},
    {"hvals", hvals, 2, COMMAND_READONLY, ONE_KEY, "key", "Every field's value."},
    {"hscan", hscan, -3, COMMAND_READONLY, ONE_KEY,
     "key cursor [MATCH pattern] [COUNT count] [NOVALUES]",
     "Goes through the fields a few at a time."},
    {"hrandfield", hrandfield, -2, COMMAND_READONLY, ONE_KEY, "key [count [WITHVALUES]]",
     "Fields, each as likely as any. A negative count allows repeats."},
};

COMMAND_FAMILY(hash_commands, "hash", rows);
