/* Sets, one member at a time. */
#include "core/store/set.h"

#include "core/commands/members.h"
#include "core/store/set_builder.h"

enum {
    /* To take one member out of a large set costs about as much as to put this many in a new one.
     */
    REBUILT_PER_POP = 6
};

/* If memory runs out, the members before that point stay added. */
static void sadd(struct call *call)
{
    enum put_result result = PUT_PRESENT;
    size_t added = 0;
    struct key key;

    if (!call_write(call, call->argv[1], TYPE_SET, &key))
        return;
    for (size_t i = 2; i < call->argc && result != PUT_FAILED; i++) {
        call_prefetch_members(call, &key, 1, i);
        result = set_add(&key, atom_of(call->argv[i]), i == 2 ? call->argc - 2 : 0);
        added += result == PUT_ADDED;
    }
    if (added)
        call_changed(call, &key, EVENT_SET, "sadd");
    if (result == PUT_FAILED)
        call_fail_memory(call);
    else
        reply_count(call->reply, added);
}

static void smismember(struct call *call)
{
    struct key key;

    if (!call_read(call, call->argv[1], TYPE_SET, &key))
        return;
    reply_array(call->reply, call->argc - 2);
    for (size_t i = 2; i < call->argc; i++) {
        call_prefetch_members(call, &key, 1, i);
        reply_integer(call->reply, set_contains(key_store(&key), key.entry, call->argv[i]));
    }
}

/* Adding comes first, since it can fail. */
static bool move_member(struct call *call, struct key *from, struct key *to, struct atom member)
{
    enum put_result result = set_add(to, member, 1);

    if (result == PUT_FAILED)
        return call_fail_memory(call);
    key_find_again(from);
    members_remove(from, member);
    call_members_removed(call, from, "srem");
    if (result == PUT_ADDED) {
        key_find_again(to);
        call_changed(call, to, EVENT_SET, "sadd");
    }
    return true;
}

static void smove(struct call *call)
{
    struct atom member = atom_of(call->argv[3]);
    struct key from;
    struct key to;

    if (!call_write(call, call->argv[1], TYPE_SET, &from) ||
        (from.entry && !call_write(call, call->argv[2], TYPE_SET, &to)))
        return;
    if (!from.entry || !members_get(key_store(&from), from.entry, member, NULL))
        reply_integer(call->reply, 0);
    else if (from.entry == to.entry || move_member(call, &from, &to, member))
        reply_integer(call->reply, 1);
}

static void report_popped(struct call *call, struct atom member)
{
    char room[INTEGER_TEXT_SIZE];
    struct bytes text = atom_bytes(member, room);

    reply_bulk(call->reply, text);
    if (call_is_propagated(call))
        propagate_gather(call->server, text);
}

/* Pops `wanted` of the `left` members that are still to pass, each as likely as any. */
struct sieve {
    struct call *call;
    struct set_builder *kept;
    size_t left;
    size_t wanted;
};

static void sift(void *context, const struct pair *pair)
{
    struct sieve *sieve = context;

    if (random_below(&sieve->call->server->store.random, sieve->left--) < sieve->wanted) {
        sieve->wanted--;
        report_popped(sieve->call, pair->name);
    } else {
        set_builder_add(sieve->kept, pair);
    }
}

/* Makes a new set of the members that stay. False if memory ran out, and then nothing is done. */
static bool pop_by_rebuilding(struct call *call, struct key *key, size_t count)
{
    size_t mark = reply_mark(call->reply);
    struct set_builder kept;
    struct sieve sieve = {call, &kept, members_count(key->entry), count};

    set_builder_open(&kept, key_store(key));
    members_each(key->entry, sift, &sieve);

    bool stored = set_builder_store(&kept, key, key_deadline(key));
    set_builder_close(&kept);
    if (!stored) {
        buffer_truncate(&call->reply->buffer, mark);
        propagate_forget(call->server);
    }
    return stored;
}

static void pop_one_by_one(struct call *call, struct key *key, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct atom member = members_any(key_store(key), key->entry).name;

        report_popped(call, member);
        members_remove(key, member);
    }
}

static void pop_members(struct call *call, struct key *key, size_t count)
{
    if (!count)
        return;

    bool many = count > 1 && members_are_large(key->entry) &&
                count * REBUILT_PER_POP > members_count(key->entry);
    if (!many || !pop_by_rebuilding(call, key, count))
        pop_one_by_one(call, key, count);
    call_members_removed(call, key, "spop");
    call_state(call, WORDS(WORD("SREM"), key->name));
}

static void spop_many(struct call *call)
{
    struct key key;
    int64_t count;

    if (!call_integer_in(call, call->argv[2], 0, INT64_MAX,
                         "ERR value is out of range, must be positive", &count) ||
        !call_write(call, call->argv[1], TYPE_SET, &key))
        return;
    if ((size_t)count < members_count(key.entry)) {
        reply_open(call->reply, REPLY_SET, (size_t)count);
        pop_members(call, &key, (size_t)count);
        return;
    }
    reply_members(call->reply, key.entry, REPLY_SET, NAMES);
    if (key.entry) {
        call_changed(call, &key, EVENT_SET, "spop");
        call_delete(call, &key);
        call_state(call, WORDS(WORD("DEL"), key.name));
    }
}

static void spop(struct call *call)
{
    struct key key;

    if (call->argc > 3)
        call_fail_syntax(call);
    else if (call->argc == 3)
        spop_many(call);
    else if (!call_write(call, call->argv[1], TYPE_SET, &key))
        return;
    else if (key.entry)
        pop_members(call, &key, 1);
    else
        reply_null(call->reply);
}

static void srem(struct call *call)
{
    members_remove_command(call, TYPE_SET, "srem");
}

static void sismember(struct call *call)
{
    members_exists_command(call, TYPE_SET);
}

static void scard(struct call *call)
{
    members_count_command(call, TYPE_SET);
}

static void smembers(struct call *call)
{
    members_all_command(call, TYPE_SET, REPLY_SET, NAMES);
}

static void sscan(struct call *call)
{
    members_scan_command(call, TYPE_SET);
}

static void srandmember(struct call *call)
{
    members_random_command(call, TYPE_SET);
}

enum {
    WRITES = COMMAND_WRITE | COMMAND_FAST,
    READS = COMMAND_READONLY | COMMAND_FAST,
};

static const struct command rows[] = {
    {"sadd", sadd, -3, WRITES | COMMAND_DENYOOM, KEY_AND_MEMBER(2), "key member [member ...]",
     "Adds members, and counts the new ones."},
    {"srem", srem, -3, WRITES, KEY_AND_MEMBER(2), "key member [member ...]",
     "Removes members, and the key with its last."},
    {"smove", smove, 4, WRITES, TWO_KEYS, "source destination member",
     "Takes a member from one set to another."},
    {"spop", spop, -2, WRITES, ONE_KEY, "key [count]",
     "Removes and returns members, each as likely as any."},
    {"sismember", sismember, 3, READS, KEY_AND_MEMBER(2), "key member",
     "Whether a set has a member."},
    {"smismember", smismember, -3, READS, KEY_AND_MEMBER(2), "key member [member ...]",
     "Which of these members a set has."},
    {"scard", scard, 2, READS, ONE_KEY, "key", "How many members a set has."},
    {"smembers", smembers, 2, COMMAND_READONLY, ONE_KEY, "key", "Every member of a set."},
    {"sscan", sscan, -3, COMMAND_READONLY, ONE_KEY, "key cursor [MATCH pattern] [COUNT count]",
     "Goes through the members a few at a time."},
    {"srandmember", srandmember, -2, COMMAND_READONLY, ONE_KEY, "key [count]",
     "Members, each as likely as any. A negative count allows repeats."},
};

COMMAND_FAMILY(set_commands, "set", rows);
