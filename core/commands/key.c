/* Commands on keys of any type. */
#include "core/commands/call.h"

static void del(struct call *call)
{
    size_t deleted = 0;

    for (size_t i = 1; i < call->argc; i++) {
        call_prefetch(call, 1, 1, i);

        struct key key = call_find(call, call->argv[i]);
        if (key.entry) {
            call_delete(call, &key);
            deleted++;
        }
    }
    reply_count(call->reply, deleted);
}

static void exists(struct call *call)
{
    size_t present = 0;

    for (size_t i = 1; i < call->argc; i++) {
        call_prefetch(call, 1, 1, i);
        present += call_look(call, call->argv[i]).entry != NULL;
    }
    reply_count(call->reply, present);
}

static void type(struct call *call)
{
    const struct entry *entry = call_look(call, call->argv[1]).entry;

    reply_status(call->reply, entry ? value_type_name(value_type(entry)) : "none");
}

static const struct command rows[] = {
    {"del", del, -2, COMMAND_WRITE, ALL_KEYS, "key [key ...]", "Deletes keys."},
    {"exists", exists, -2, COMMAND_READONLY | COMMAND_FAST, ALL_KEYS, "key [key ...]",
     "How many of the keys are present."},
    {"type", type, 2, COMMAND_READONLY | COMMAND_FAST, ONE_KEY, "key",
     "The type of a key's value."},
};

COMMAND_FAMILY(key_commands, "generic", rows);
