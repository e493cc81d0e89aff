/* Commands on whole databases. */
#include "core/commands/call.h"

static void dbsize(struct call *call)
{
    reply_count(call->reply, call->space->table.count);
}

static bool flush(struct call *call, struct keyspace *first, int64_t count)
{
    if (call->argc > 2 ||
        (call->argc == 2 && !bytes_is(call->argv[1], "sync") && !bytes_is(call->argv[1], "async")))
        return call_fail_syntax(call);

    bool lazily = call->argc == 2 ? bytes_is(call->argv[1], "async")
                                  : call->server->config.lazyfree.user_flush;
    for (int64_t i = 0; i < count; i++)
        changes_flush(call->server, &first[i], lazily);
    /* Even if there was nothing here: a writable replica may have keys of its own. */
    call_state(call, call->argc, call->argv);
    reply_ok(call->reply);
    return true;
}

static void flushdb(struct call *call)
{
    flush(call, call->space, 1);
}

static void flushall(struct call *call)
{
    if (flush(call, call->server->spaces, call->server->config.databases))
        saving_note_flush(call->server);
}

static void swapdb(struct call *call)
{
    int64_t number;
    size_t a;
    size_t b;

    if (!call_integer_in(call, call->argv[1], INT32_MIN, INT32_MAX, "ERR invalid first DB index",
                         &number) ||
        !call_integer_in(call, call->argv[2], INT32_MIN, INT32_MAX, "ERR invalid second DB index",
                         &number) ||
        !call_database(call, call->argv[1], &a) || !call_database(call, call->argv[2], &b))
        return;
    if (a != b)
        changes_swap(call->server, a, b);
    reply_ok(call->reply);
}

static const struct command rows[] = {
    {"dbsize", dbsize, 1, COMMAND_READONLY | COMMAND_FAST, NO_KEYS, "",
     "How many keys the database has."},
    {"flushdb", flushdb, -1, COMMAND_WRITE, NO_KEYS, "[ASYNC | SYNC]", "Empties the database."},
    {"flushall", flushall, -1, COMMAND_WRITE, NO_KEYS, "[ASYNC | SYNC]", "Empties all databases."},
    {"swapdb", swapdb, 3, COMMAND_WRITE | COMMAND_FAST, NO_KEYS, "index1 index2",
     "Exchanges the contents of two databases."},
};

COMMAND_FAMILY(database_commands, "server", rows);
