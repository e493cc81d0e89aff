/* How a value is stored. */
#include "core/commands/call.h"

/* NULL, with a null replied, if the key is absent. */
static const struct entry *inspect(struct call *call)
{
    const struct entry *entry = call_peek(call, call->argv[2]).entry;

    if (!entry)
        reply_null(call->reply);
    return entry;
}

static void object_encoding(struct call *call)
{
    const struct entry *entry = inspect(call);

    if (entry)
        reply_text(call->reply, value_ops(entry)->encoding(entry));
}

static bool measures(struct call *call, bool frequency)
{
    if ((call->server->usage.measure == USAGE_FREQUENCY) == frequency)
        return true;
    reply_error(call->reply,
                "ERR An LFU maxmemory policy is %s not tracked. After a change of policy the "
                "figures are right only once the keys have been used again.",
                frequency ? "not selected, access frequency" : "selected, idle time");
    return false;
}

static void object_idletime(struct call *call)
{
    const struct entry *entry = inspect(call);

    if (entry && measures(call, false))
        reply_integer(call->reply, usage_idle_seconds(entry, server_steady_ms(call->server)));
}

static void object_freq(struct call *call)
{
    const struct entry *entry = inspect(call);

    if (entry && measures(call, true))
        reply_integer(call->reply,
                      usage_frequency(entry, &call->server->usage, server_steady_ms(call->server)));
}

static void object_refcount(struct call *call)
{
    if (inspect(call))
        reply_integer(call->reply, 1);
}

static const struct command rows[] = {
    {"object", NULL, -2, 0, NO_KEYS, "", "How values are stored."},
    {"object|encoding", object_encoding, 3, COMMAND_READONLY, KEYS(2, 2, 1), "key",
     "Redis's name for the form that a value has."},
    {"object|idletime", object_idletime, 3, COMMAND_READONLY, KEYS(2, 2, 1), "key",
     "Seconds since a key was last used."},
    {"object|freq", object_freq, 3, COMMAND_READONLY, KEYS(2, 2, 1), "key",
     "A key's logarithmic count of uses, under an LFU policy."},
    {"object|refcount", object_refcount, 3, COMMAND_READONLY, KEYS(2, 2, 1), "key",
     "Always 1: no value is shared."},
    HELP_ROW("object"),
};

COMMAND_FAMILY(object_commands, "generic", rows);
