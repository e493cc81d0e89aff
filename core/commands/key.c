/* Commands on keys of any type. */
#include "core/commands/call.h"

static void remove_keys(struct call *call, bool lazily)
{
    size_t deleted = 0;

    for (size_t i = 1; i < call->argc; i++) {
        call_prefetch(call, 1, 1, i);

        struct key key = call_find(call, call->argv[i]);
        if (key.entry) {
            changes_remove(call->server, &key, lazily, EVENT_GENERIC, "del");
            deleted++;
        }
    }
    reply_count(call->reply, deleted);
}

static void del(struct call *call)
{
    remove_keys(call, call->server->config.lazyfree.user_del);
}

static void unlink_command(struct call *call)
{
    remove_keys(call, true);
}

static void count_present(struct call *call, bool touching)
{
    size_t present = 0;

    for (size_t i = 1; i < call->argc; i++) {
        call_prefetch(call, 1, 1, i);

        struct entry *entry = call_peek(call, call->argv[i]).entry;
        if (entry && touching)
            call_touch(call, entry);
        present += entry != NULL;
    }
    reply_count(call->reply, present);
}

static void exists(struct call *call)
{
    count_present(call, false);
}

static void touch(struct call *call)
{
    count_present(call, true);
}

static void type(struct call *call)
{
    const struct entry *entry = call_peek(call, call->argv[1]).entry;

    reply_status(call->reply, entry ? value_type_name(value_type(entry)) : "none");
}

static const struct command rows[] = {
    {"del", del, -2, COMMAND_WRITE, ALL_KEYS, "key [key ...]", "Deletes keys."},
    {"unlink", unlink_command, -2, COMMAND_WRITE | COMMAND_FAST, ALL_KEYS, "key [key ...]",
     "Deletes keys, and frees large values in the background."},
    {"touch", touch, -2, COMMAND_READONLY | COMMAND_FAST, ALL_KEYS, "key [key ...]",
     "Marks keys as used, and counts those present."},
    {"exists", exists, -2, COMMAND_READONLY | COMMAND_FAST, ALL_KEYS, "key [key ...]",
     "How many of the keys are present."},
    {"type", type, 2, COMMAND_READONLY | COMMAND_FAST, ONE_KEY, "key",
     "The type of a key's value."},
};

COMMAND_FAMILY(key_commands, "generic", rows);
