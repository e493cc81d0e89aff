/* Giving a value another name, or another database. */
#include "core/commands/call.h"

struct transfer {
    struct key from;
    struct key to;
};

/* Finds the key at argv[1], and `name` in `database`. */
static struct transfer find_both(struct call *call, size_t database, struct bytes name)
{
    struct call there = *call;

    there.space = &call->server->spaces[database];
    /* If the source expired after the target was found, that would shift the target's slot. */
    struct key from = call_find(call, call->argv[1]);
    return (struct transfer){from, from.entry ? call_find(&there, name) : from};
}

static void take(struct call *call, struct transfer *transfer, const char *from_event,
                 const char *to_event)
{
    key_take(&transfer->to, &transfer->from);
    walk_renamed(&call->server->walk, &transfer->from, &transfer->to);
    /* It is new to its name, but keeps its record of use. */
    transfer->to.created = false;
    changes_notify(call->server, &transfer->to, EVENT_NEW, "new");
    call_changed(call, &transfer->from, EVENT_GENERIC, from_event);
    call_changed(call, &transfer->to, EVENT_GENERIC, to_event);
}

static void rename_key(struct call *call, bool replace)
{
    struct transfer transfer = find_both(call, call->client->database, call->argv[2]);

    if (!transfer.from.entry) {
        call_fail(call, "ERR no such key");
        return;
    }

    bool renames = !transfer.to.entry || (replace && transfer.to.entry != transfer.from.entry);
    if (renames)
        take(call, &transfer, "rename_from", "rename_to");
    if (replace)
        reply_ok(call->reply);
    else
        reply_integer(call->reply, renames);
}

static void rename_command(struct call *call)
{
    rename_key(call, true);
}

static void renamenx(struct call *call)
{
    rename_key(call, false);
}

static bool is_elsewhere(struct call *call, size_t database, struct bytes name)
{
    return database != call->client->database || !bytes_equal(name, call->argv[1]) ||
           call_fail(call, "ERR source and destination objects are the same");
}

static void move(struct call *call)
{
    size_t database;

    if (!call_database(call, call->argv[2], &database) ||
        !is_elsewhere(call, database, call->argv[1]))
        return;

    struct transfer transfer = find_both(call, database, call->argv[1]);
    bool moves = transfer.from.entry && !transfer.to.entry;
    if (moves)
        take(call, &transfer, "move_from", "move_to");
    reply_integer(call->reply, moves);
}

static bool parse_copy_options(struct call *call, size_t *database, bool *replace)
{
    for (size_t i = 3; i < call->argc; i++) {
        if (bytes_is(call->argv[i], "replace"))
            *replace = true;
        else if (!bytes_is(call->argv[i], "db") || ++i == call->argc)
            return call_fail_syntax(call);
        else if (!call_database(call, call->argv[i], database))
            return false;
    }
    return true;
}

static void copy(struct call *call)
{
    size_t database = call->client->database;
    bool replace = false;

    if (!parse_copy_options(call, &database, &replace) ||
        !is_elsewhere(call, database, call->argv[2]))
        return;

    struct transfer transfer = find_both(call, database, call->argv[2]);
    if (!transfer.from.entry || (transfer.to.entry && !replace)) {
        reply_integer(call->reply, 0);
    } else if (key_copy(&transfer.to, transfer.from.entry)) {
        transfer.to.created = true; /* even in place of another key */
        call_changed(call, &transfer.to, EVENT_GENERIC, "copy_to");
        reply_integer(call->reply, 1);
    } else {
        call_fail_memory(call);
    }
}

static const struct command rows[] = {
    {"rename", rename_command, 3, COMMAND_WRITE, TWO_KEYS, "key newkey",
     "Renames a key, in place of any other."},
    {"renamenx", renamenx, 3, COMMAND_WRITE | COMMAND_FAST, TWO_KEYS, "key newkey",
     "Renames a key if the new name is free."},
    {"move", move, 3, COMMAND_WRITE | COMMAND_FAST, ONE_KEY, "key db",
     "Moves a key to another database."},
    {"copy", copy, -3, COMMAND_WRITE | COMMAND_DENYOOM, TWO_KEYS,
     "source destination [DB destination-db] [REPLACE]", "Copies a value to another key."},
};

COMMAND_FAMILY(rename_commands, "generic", rows);
