/* COMMAND: what clients and proxies learn about the commands. */
#include "core/commands/call.h"

static void command_count(struct call *call)
{
    const struct registry *registry = &call->server->commands;
    size_t count = 0;

    for (size_t i = 0; i < registry->count; i++)
        count += !registry->verbs[i].container;
    reply_count(call->reply, count);
}

static void command_list(struct call *call)
{
    const struct registry *registry = &call->server->commands;

    reply_array(call->reply, registry->count);
    for (size_t i = 0; i < registry->count; i++)
        reply_text(call->reply, registry->verbs[i].row->name);
}

static const struct command rows[] = {
    {"command", NULL, -2, 0, NO_KEYS, "", "Describes the commands."},
    {"command|count", command_count, 2, 0, NO_KEYS, "", "The number of commands."},
    {"command|list", command_list, 2, 0, NO_KEYS, "", "The names of the commands."},
    HELP_ROW("command"),
};

COMMAND_FAMILY(command_commands, "server", rows);
