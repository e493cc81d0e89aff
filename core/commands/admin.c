/* Stopping the server, and looking inside it. */
#include "core/commands/blocking.h"
#include "core/shutdown.h"
#include "core/store/digest.h"

static void abort_shutdown(struct call *call)
{
    if (!call->server->shutdown.waiting) {
        call_fail(call, "ERR No shutdown in progress.");
        return;
    }
    log_write(&call->server->log, LOG_NOTICE, "Shutdown aborted");
    shutdown_abort(call->server);
    reply_ok(call->reply);
}

static void shutdown_command(struct call *call)
{
    /* While a script is busy, no replica is heard. */
    struct shutdown_request request = {.now = call->server->scripts.busy};

    if (call->argc == 2 && bytes_is(call->argv[1], "abort")) {
        abort_shutdown(call);
        return;
    }
    for (size_t i = 1; i < call->argc; i++) {
        struct bytes word = call->argv[i];

        if (bytes_is(word, "save") && !request.no_save) {
            request.save = true;
        } else if (bytes_is(word, "nosave") && !request.save) {
            request.no_save = true;
        } else if (bytes_is(word, "force")) {
            request.force = true;
        } else if (bytes_is(word, "now")) {
            request.now = true;
        } else {
            call_fail_syntax(call);
            return;
        }
    }
    log_write(&call->server->log, LOG_NOTICE, "Shutdown requested by %s",
              call->client->origin.address);
    if (!shutdown_begin(call->server, request))
        call_fail(call, SHUTDOWN_ERROR);
    else if (!call->server->stopping)
        blocking_park(call, WAIT_SHUTDOWN, 0);
}

static void reply_digest(struct reply *reply, const struct digest *digest)
{
    char text[DIGEST_TEXT_SIZE];

    digest_format(digest, text);
    reply_status(reply, text);
}

static void debug_digest(struct call *call)
{
    struct digest digest = {0};

    for (int64_t i = 0; i < call->server->config.databases; i++)
        digest_append_keyspace(&digest, &call->server->spaces[i], i);
    reply_digest(call->reply, &digest);
}

static void debug_digest_value(struct call *call)
{
    reply_array(call->reply, call->argc - 2);
    for (size_t i = 2; i < call->argc; i++) {
        const struct entry *entry = keyspace_find(call->space, call->argv[i]).entry;
        struct digest digest = {0};

        if (entry)
            digest_append_value(&digest, entry);
        reply_digest(call->reply, &digest);
    }
}

static void debug_set_active_expire(struct call *call)
{
    int64_t on;

    if (!call_integer(call, call->argv[2], &on))
        return;
    call->server->expiry.off = !on;
    expiry_tick(call->server);
    reply_ok(call->reply);
}

static void debug_reload(struct call *call)
{
    struct server *server = call->server;
    bool saves = call->argc == 2;

    if (!saves && (call->argc > 3 || !bytes_is(call->argv[2], "nosave"))) {
        call_fail(call, "ERR DEBUG RELOAD only supports the NOSAVE option.");
        return;
    }
    /* The file will lack the keys that have expired, so the log and replicas must hear of them. */
    while (server->propagation.open && expiry_step(server))
        continue;

    bool is_same = saves && (server->replication.following || !expiry_is_due(server));
    if (saves && !saving_save(server)) {
        call_fail(call, "ERR Error trying to save the DB, check server logs.");
    } else if (!saving_reload(server)) {
        call_fail(call, "ERR Error trying to load the RDB dump, check server logs.");
    } else {
        /* No command says how the file differs from the data that it has replaced. */
        if (!is_same) {
            aof_restart(server);
            replication_forget(server);
            propagate_loss(server);
        }
        reply_ok(call->reply);
    }
}

enum {
    DEBUG_FLAGS = COMMAND_ADMIN | COMMAND_DEBUG
};

static const struct command rows[] = {
    {"shutdown", shutdown_command, -1, COMMAND_ADMIN | COMMAND_NO_MULTI, NO_KEYS,
     "[NOSAVE | SAVE] [NOW] [FORCE] [ABORT]",
     "Saves if there are save points, and stops the server."},
    {"debug", NULL, -2, DEBUG_FLAGS, NO_KEYS, "", "Aids for testing."},
    {"debug|digest", debug_digest, 2, DEBUG_FLAGS, NO_KEYS, "", "A fingerprint of all data."},
    {"debug|digest-value", debug_digest_value, -2, DEBUG_FLAGS, NO_KEYS, "[key ...]",
     "A fingerprint of each key's value."},
    {"debug|reload", debug_reload, -2, DEBUG_FLAGS, NO_KEYS, "[NOSAVE]",
     "Saves the dump file, and replaces the data with what it holds."},
    {"debug|set-active-expire", debug_set_active_expire, 3, DEBUG_FLAGS, NO_KEYS, "on",
     "With 0, keys expire only when something looks for them."},
    HELP_ROW("debug"),
};

COMMAND_FAMILY(admin_commands, "server", rows);
