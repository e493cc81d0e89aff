/* Saving the dump file on request. */
#include "core/commands/call.h"

static bool is_not_saving(struct call *call)
{
    return call->server->child.job.purpose != CHILD_SAVE ||
           call_fail(call, "ERR Background save already in progress");
}

static void save(struct call *call)
{
    if (!is_not_saving(call))
        return;
    if (saving_save(call->server))
        reply_ok(call->reply);
    else
        call_fail(call, "ERR The data could not be saved. The server's log has the cause.");
}

static void bgsave(struct call *call)
{
    struct server *server = call->server;
    bool may_wait = call->argc == 2 && bytes_is(call->argv[1], "schedule");

    if (call->argc > 1 && !may_wait) {
        call_fail_syntax(call);
        return;
    }
    if (!is_not_saving(call))
        return;
    /* A snapshot must not hold half of a transaction. */
    if (call->client->modes & CLIENT_IN_MULTI || (may_wait && child_lives(&server->child))) {
        server->saving.scheduled = true;
        reply_status(call->reply, "Background saving scheduled");
    } else if (child_lives(&server->child)) {
        call_fail(call, "ERR Another child process is active: use BGSAVE SCHEDULE to save once it "
                        "has ended");
    } else if (saving_start(server)) {
        reply_status(call->reply, "Background saving started");
    } else {
        reply_error(call->reply, "ERR Cannot fork: %m");
    }
}

static void lastsave(struct call *call)
{
    reply_integer(call->reply, call->server->saving.saved_ms / 1000);
}

static const struct command rows[] = {
    {"save", save, 1, COMMAND_ADMIN | COMMAND_NO_MULTI, NO_KEYS, "",
     "Writes the dump file, while all clients wait."},
    {"bgsave", bgsave, -1, COMMAND_ADMIN, NO_KEYS, "[SCHEDULE]",
     "Writes the dump file in a forked child."},
    {"lastsave", lastsave, 1, COMMAND_FAST, NO_KEYS, "",
     "The Unix time of the last save that succeeded."},
};

COMMAND_FAMILY(save_commands, "server", rows);
