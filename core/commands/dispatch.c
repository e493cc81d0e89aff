#include "core/commands/dispatch.h"

#include <ctype.h>
#include <stdio.h>

#include "core/commands/blocking.h"

enum {
    QUOTED_LIMIT = 128
};

void dispatch_prefetch(struct server *server, const struct client *client,
                       const struct request *requests, size_t count)
{
    struct bytes names[TABLE_PREFETCH_LIMIT];
    size_t found = 0;

    for (const struct request *request = requests; request < requests + count; request++) {
        if (!request->verb || !verb_takes(request->verb, request->argc))
            continue;

        struct key_run keys = verb_fixed_keys(request->verb, request->argc);
        for (size_t i = 0; i < keys.count && found < LENGTH_OF(names); i++)
            names[found++] = request->argv[keys.first + i * keys.step];
    }
    table_prefetch(&server->spaces[client->database].table, &server->store, names, found, 1);
}

bool dispatch_needs_password(const struct server *server, const struct client *client)
{
    return !client->authenticated && server->config.requirepass.len;
}

static bool refuse_unknown(struct call *call)
{
    char quoted[2 * QUOTED_LIMIT] = "";
    int length = 0;

    /* A web page can make a browser send an HTTP request here, with commands in its body. */
    if (bytes_is(call->argv[0], "post") || bytes_is(call->argv[0], "host:")) {
        log_write(&call->server->log, LOG_WARNING, "Closing %s, which sent an HTTP request",
                  call->client->address);
        call->client->fate = CLIENT_DROPPED;
        return false;
    }
    for (size_t i = 1; i < call->argc && length < QUOTED_LIMIT; i++) {
        size_t room = (size_t)(QUOTED_LIMIT - length);
        struct bytes argument = call->argv[i];

        length += sprintf(quoted + length, "'%.*s' ",
                          (int)(argument.len < room ? argument.len : room), argument.data);
    }
    reply_error(call->reply, "ERR unknown command '%.*s', with args beginning with: %s",
                BYTES_SHOWN(call->argv[0]), quoted);
    return false;
}

static bool refuse_subcommand(struct call *call)
{
    char name[32] = "";

    for (size_t i = 0; i < call->verb->name_len; i++)
        name[i] = (char)toupper(call->verb->row->name[i]);
    reply_error(call->reply, "ERR unknown subcommand '%.*s'. Try %s HELP.",
                BYTES_SHOWN(call->argv[1]), name);
    return false;
}

static bool debug_allowed(const struct call *call)
{
    int64_t access = call->server->config.enable_debug_command;

    return access == ACCESS_YES || (access == ACCESS_LOCAL && call->client->local);
}

static bool over_maxmemory(const struct server *server)
{
    return server->config.maxmemory &&
           server_data_memory(server) > (size_t)server->config.maxmemory;
}

static bool admit(struct call *call)
{
    const struct verb *verb = call->verb;
    unsigned flags = verb ? verb->row->flags : 0;

    if (dispatch_needs_password(call->server, call->client) && !(flags & COMMAND_NO_AUTH))
        return call_fail(call, "NOAUTH Authentication required.");
    if (!verb)
        return refuse_unknown(call);
    if (flags & COMMAND_DEBUG && !debug_allowed(call))
        return call_fail(call, "ERR DEBUG command not allowed. Start the server with "
                               "enable-debug-command set to \"yes\", or to \"local\" for clients "
                               "on its own machine.");
    if (verb->subcommands && call->argc > 1)
        return refuse_subcommand(call);
    if (!verb_takes(verb, call->argc))
        return call_fail_arity(call);
    if (flags & COMMAND_DENYOOM && over_maxmemory(call->server))
        return call_fail(call, "OOM command not allowed when used memory > 'maxmemory'.");
    return true;
}

/* Whether the reply was an error. */
static bool count_error(struct server *server, struct reply *reply)
{
    if (!reply->error_code[0])
        return false;
    server->stats.error_replies++;
    reply->error_code[0] = '\0';
    return true;
}

void dispatch_count(struct server *server, struct client *client, struct verb *verb)
{
    verb->stats.calls++;
    verb->stats.failed += count_error(server, &client->reply);
    server->stats.commands++;
}

static struct call call_of(struct server *server, struct client *client,
                           const struct request *request)
{
    return (struct call){
        .server = server,
        .client = client,
        .reply = &client->reply,
        .space = &server->spaces[client->database],
        .verb = request->verb,
        .argc = request->argc,
        .argv = request->argv,
    };
}

void dispatch_again(struct server *server, struct client *client)
{
    struct call call = call_of(server, client, &client->wait.command->request);

    call.verb->row->run(&call);
    if (!client->wait.renewed)
        dispatch_count(server, client, call.verb);
}

void dispatch(struct server *server, struct client *client, const struct request *request)
{
    struct verb *verb = request->verb;
    struct call call = call_of(server, client, request);

    if (!admit(&call)) {
        count_error(server, call.reply);
        if (verb)
            verb->stats.rejected++;
        return;
    }
    verb->row->run(&call);
    if (!client->wait.command)
        dispatch_count(server, client, verb);
    if (!STAILQ_EMPTY(&server->waiting.ready))
        blocking_serve(server);
}
