#include "core/commands/command_info.h"

/* ---- Lists of words, with a space between ---- */

static struct bytes next_word(const char **words)
{
    struct bytes word = {*words, strcspn(*words, " ")};

    *words += word.len + (word.data[word.len] == ' ');
    return word;
}

bool command_has_word(const char *words, struct bytes word)
{
    while (*words) {
        struct bytes next = next_word(&words);

        if (next.len == word.len && strncasecmp(next.data, word.data, word.len) == 0)
            return true;
    }
    return false;
}

static bool is_among(const char *names, const struct verb *verb)
{
    return command_has_word(names, bytes_of(verb->row->name));
}

void command_reply_words(struct reply *reply, const char *words)
{
    size_t mark = reply_mark(reply);
    size_t count = 0;

    for (; *words; count++) {
        struct bytes word = next_word(&words);

        buffer_printf(&reply->buffer, "+%.*s\r\n", BYTES_SHOWN(word));
    }
    reply_open_at(reply, mark, REPLY_SET, count);
}

bool command_suits_scripts(const struct verb *verb)
{
    unsigned flags = verb->row->flags;
    const struct verb *top = verb->container ? verb->container : verb;

    if (flags & (COMMAND_ADMIN | COMMAND_NO_AUTH | COMMAND_RUNS_SCRIPT))
        return is_among("slowlog lastsave", top);
    return flags & (COMMAND_READONLY | COMMAND_WRITE | COMMAND_PUBLISHES) ||
           !is_among("client discard exec multi psubscribe punsubscribe role script ssubscribe "
                     "subscribe sunsubscribe unsubscribe unwatch watch",
                     top);
}

/* ---- Keys ---- */

/* The commands that do other than a plain read, or a read and an update, with all their keys. */
static const struct key_use {
    const char *first;
    const char *others; /* NULL if the same */
    const char *commands;
} key_uses[] = {
    {"RO", NULL,
     "exists hexists hlen hstrlen llen scard sismember strlen touch type watch zcard memory|usage "
     "object|encoding object|freq object|idletime object|refcount"},
    {"RW update", NULL,
     "expire expireat hexpire hexpireat hmset hpersist hpexpire hpexpireat hset hsetex lset "
     "persist pexpire pexpireat setrange zadd"},
    {"RW insert", NULL, "append hsetnx linsert lpush lpushx rpush rpushx sadd"},
    {"RW delete", NULL,
     "delex hdel lrem ltrim srem zrem zremrangebylex zremrangebyrank zremrangebyscore"},
    {"RW access delete", NULL,
     "blmpop blpop brpop bzmpop bzpopmax bzpopmin getdel hgetdel lmpop lpop rpop spop zmpop "
     "zpopmax "
     "zpopmin"},
    {"OW update", NULL, "mset msetex psetex restore setex"},
    {"OW insert", NULL, "msetnx setnx"},
    {"not_key", NULL, "spublish ssubscribe sunsubscribe"},
    {"RM delete", NULL, "del delifeq unlink"},
    {"OW update", "RO access",
     "bitop sdiffstore sinterstore sunionstore zdiffstore zinterstore zrangestore zunionstore"},
    {"RO access", "OW update", "copy sort"},
    {"RW access delete", "RW insert", "blmove brpoplpush lmove rpoplpush smove"},
    {"RW access delete", "OW update", "rename"},
    {"RW access delete", "OW insert", "renamenx"},
};

static struct key_use key_use_of(const struct verb *verb)
{
    for (size_t i = 0; i < LENGTH_OF(key_uses); i++)
        if (is_among(key_uses[i].commands, verb))
            return key_uses[i];
    return (struct key_use){.first = verb->row->flags & (COMMAND_WRITE | COMMAND_MAY_WRITE)
                                         ? "RW access update"
                                         : "RO access"};
}

size_t command_key_specs(const struct verb *verb, struct key_spec specs[static KEY_SPEC_LIMIT])
{
    struct key_range keys = verb->row->keys;
    struct key_use use = key_use_of(verb);
    const char *others = use.others ? use.others : use.first;
    size_t count = 0;

    if (keys.first && use.others) {
        specs[count++] = (struct key_spec){use.first, KEYS(keys.first, keys.first, 1)};
        keys.first = (int8_t)(keys.last == keys.first ? 0 : keys.first + keys.step);
    }
    if (keys.first)
        specs[count++] = (struct key_spec){others, KEYS(keys.first, keys.last, keys.step)};
    if (keys.counted)
        specs[count++] =
            (struct key_spec){others, {.counted = keys.counted, .values = keys.values}};
    if (is_among("sort sort_ro", verb))
        specs[count++] = (struct key_spec){use.first, NO_KEYS}; /* BY and GET */
    if (is_among("sort", verb))
        specs[count++] = (struct key_spec){others, NO_KEYS}; /* STORE */
    return count;
}

static void open_search(struct reply *reply, const char *step, const char *type, size_t numbers)
{
    reply_text(reply, step);
    reply_open(reply, REPLY_MAP, 2);
    reply_text(reply, "type");
    reply_text(reply, type);
    reply_text(reply, "spec");
    reply_open(reply, REPLY_MAP, numbers);
}

static void reply_number(struct reply *reply, const char *name, int value)
{
    reply_text(reply, name);
    reply_integer(reply, value);
}

static void reply_key_spec(struct reply *reply, const struct key_spec *spec)
{
    struct key_range keys = spec->keys;

    reply_open(reply, REPLY_MAP, 3);
    reply_text(reply, "flags");
    command_reply_words(reply, spec->use);
    if (keys.first) {
        open_search(reply, "begin_search", "index", 1);
        reply_number(reply, "index", keys.first);
        open_search(reply, "find_keys", "range", 3);
        reply_number(reply, "lastkey", keys.last < 0 ? keys.last : keys.last - keys.first);
        reply_number(reply, "keystep", keys.step);
        reply_number(reply, "limit", 0);
    } else if (keys.counted) {
        open_search(reply, "begin_search", "index", 1);
        reply_number(reply, "index", keys.counted);
        open_search(reply, "find_keys", "keynum", 3);
        reply_number(reply, "keynumidx", 0);
        reply_number(reply, "firstkey", 1);
        reply_number(reply, "keystep", 1 + keys.values);
    } else {
        open_search(reply, "begin_search", "unknown", 0);
        open_search(reply, "find_keys", "unknown", 0);
    }
}

/* ---- Categories and flags ---- */

/* Beyond the flags that a row can have. */
#define NOT_FAST (1U << 31)

/* A command is in a category through a flag, its group, or its name or container's name. A
 * container does nothing itself, so its group does not count. */
static const struct category {
    const char *name;
    unsigned flags;
    const char *group;
    const char *commands;
    const char *except;
} categories[] = {
    {"keyspace", 0, "generic", "dbsize flushall flushdb swapdb", "sort sort_ro"},
    {"read", COMMAND_READONLY, "", "", "eval_ro evalsha_ro"},
    {"write", COMMAND_WRITE, "", "", ""},
    {"set", 0, "set", "sort sort_ro", ""},
    {"sortedset", 0, "sorted-set", "sort sort_ro", ""},
    {"list", 0, "list", "sort sort_ro", ""},
    {"hash", 0, "hash", "", ""},
    {"string", 0, "string", "", ""},
    {"bitmap", 0, "bitmap", "", ""},
    {"pubsub", COMMAND_PUBSUB, "", "", ""},
    {"admin", COMMAND_ADMIN, "", "lastsave", ""},
    {"fast", COMMAND_FAST, "", "", ""},
    {"slow", NOT_FAST, "", "", ""},
    {"blocking", COMMAND_BLOCKING, "", "", ""},
    {"dangerous", COMMAND_ADMIN, "",
     "flushall flushdb info keys lastsave restore sort sort_ro swapdb", ""},
    {"connection", 0, "connection", "command", ""},
    {"transaction", 0, "transactions", "", ""},
    {"scripting", 0, "scripting", "", ""},
};

static bool belongs(const struct verb *verb, const struct category *category)
{
    const struct command *row = verb->row;
    bool flagged = (row->flags | (row->flags & COMMAND_FAST ? 0 : NOT_FAST)) & category->flags;

    return !is_among(category->except, verb) &&
           (flagged || (!verb->subcommands && strcmp(verb->group, category->group) == 0) ||
            is_among(category->commands, verb->container ? verb->container : verb));
}

bool command_in_category(const struct verb *verb, struct bytes name)
{
    for (size_t i = 0; i < LENGTH_OF(categories); i++)
        if (bytes_is(name, categories[i].name))
            return belongs(verb, &categories[i]);
    return false;
}

static void reply_categories(struct reply *reply, const struct verb *verb)
{
    size_t mark = reply_mark(reply);
    size_t count = 0;

    for (size_t i = 0; i < LENGTH_OF(categories); i++) {
        if (belongs(verb, &categories[i])) {
            buffer_printf(&reply->buffer, "+@%s\r\n", categories[i].name);
            count++;
        }
    }
    reply_open_at(reply, mark, REPLY_SET, count);
}

static void reply_flags(struct reply *reply, unsigned flags, bool movable_keys)
{
    static const struct {
        enum command_flag flag;
        const char *name;
    } names[] = {
        {COMMAND_WRITE, "write"}, {COMMAND_READONLY, "readonly"}, {COMMAND_DENYOOM, "denyoom"},
        {COMMAND_ADMIN, "admin"}, {COMMAND_PUBSUB, "pubsub"},     {COMMAND_BLOCKING, "blocking"},
        {COMMAND_FAST, "fast"},   {COMMAND_NO_AUTH, "no_auth"},   {COMMAND_NO_MULTI, "no_multi"},
    };
    size_t mark = reply_mark(reply);
    size_t count = movable_keys;

    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        if (flags & names[i].flag) {
            reply_status(reply, names[i].name);
            count++;
        }
    }
    if (movable_keys)
        reply_status(reply, "movablekeys");
    reply_open_at(reply, mark, REPLY_SET, count);
}

void command_reply_info(struct reply *reply, const struct verb *verb)
{
    const struct command *row = verb->row;
    struct key_spec specs[KEY_SPEC_LIMIT];
    size_t spec_count = command_key_specs(verb, specs);

    reply_array(reply, 10);
    reply_text(reply, row->name);
    reply_integer(reply, row->arity);
    /* Keys without a fixed place come last. */
    reply_flags(reply, row->flags, spec_count && !specs[spec_count - 1].keys.first);
    reply_integer(reply, row->keys.first);
    reply_integer(reply, row->keys.last);
    reply_integer(reply, row->keys.step);
    reply_categories(reply, verb);
    reply_open(reply, REPLY_SET, 0); /* tips, which are for clusters */
    reply_open(reply, REPLY_SET, spec_count);
    for (size_t i = 0; i < spec_count; i++)
        reply_key_spec(reply, &specs[i]);
    reply_open(reply, verb->subcommands ? REPLY_ARRAY : REPLY_SET, verb->subcommands);
    for (size_t i = 1; i <= verb->subcommands; i++)
        command_reply_info(reply, verb + i);
}
