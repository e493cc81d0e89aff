#include "core/commands/dispatch.h"

#include <stdio.h>

#include "core/commands/blocking.h"
#include "core/commands/monitor.h"
#include "core/script/run.h"
#include "core/store/lookahead.h"

enum {
    QUOTED_LIMIT = 128,
    BYTES_PER_ARGUMENT = 48, /* that storing one may take, beyond its own */
};

/* Returns how many it has written. */
static size_t write_hints(const struct request *request, struct hint *hints)
{
    const struct verb *verb = request->verb;
    size_t member = verb->row->keys.member;
    struct key_run keys = verb->row->keys.first
                              ? verb_fixed_keys(verb, request->argc)
                              : verb_counted_keys(verb, request->argc, request->argv);
    struct hint hint = {
        .member = &request->argv[member == SCORED_MEMBER ? request->argc - 1 : member],
        .reach = member == SCORED_MEMBER ? REACH_ITEM
                 : member                ? REACH_MEMBER
                 : verb->reads_value     ? REACH_VALUE
                                         : REACH_KEY,
    };

    size_t count = keys.count < TABLE_PREFETCH_LIMIT ? keys.count : TABLE_PREFETCH_LIMIT;
    for (size_t i = 0; i < count; i++) {
        hint.name = &request->argv[keys.first + i * keys.step];
        hints[i] = hint;
    }
    return count;
}

void dispatch_prefetch(struct server *server, const struct client *client,
                       const struct request *requests, size_t count)
{
    const struct keyspace *space = &server->spaces[client->database];
    struct hint hints[PREFETCHED_KEYS + TABLE_PREFETCH_LIMIT];
    size_t found = 0;

    if (!lookahead_pays(space))
        return;
    for (size_t i = 0; i < count && found <= PREFETCHED_KEYS; i++)
        if (requests[i].verb && verb_takes(requests[i].verb, requests[i].argc))
            found += write_hints(&requests[i], &hints[found]);
    lookahead(space, hints, found);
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
                  call->client->origin.address);
        client_drop(call->server, call->client);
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

static bool debug_allowed(const struct call *call)
{
    return access_allows(call->server->config.enable_debug_command, call->client->origin.local);
}

static bool admit_to_memory(struct call *call, unsigned flags)
{
    struct server *server = call->server;

    if (!server->config.maxmemory)
        return true;
    server->scripts.short_of_memory =
        !eviction_make_room(server, flags & (COMMAND_DENYOOM | COMMAND_MAY_WRITE));
    return !server->scripts.short_of_memory || !(flags & COMMAND_DENYOOM) ||
           call_fail(call, OOM_ERROR);
}

static bool admit_to_role(struct call *call, unsigned flags)
{
    const char *objection =
        call->server->replication.may_object ? replication_objection(call->server, flags) : NULL;

    /* A script is judged by its own flags, once it has been found. */
    return !objection || call->verb->row->flags & COMMAND_RUNS_SCRIPT || call_fail(call, objection);
}

static bool admit_in_mode(struct call *call)
{
    const struct client *client = call->client;
    const struct command *row = call->verb->row;
    unsigned flags = client_command_flags(client, call->verb);

    if (client->modes & CLIENT_IN_MULTI && row->flags & COMMAND_NO_MULTI) {
        reply_error(call->reply, "ERR Command '%s' not allowed inside a transaction", row->name);
        return false;
    }
    if (!admit_to_memory(call, flags) || !admit_to_role(call, flags))
        return false;
    if (client->modes & CLIENT_SUBSCRIBED && !call->reply->resp3 &&
        !(row->flags & COMMAND_FOR_SUBSCRIBERS)) {
        reply_error(call->reply,
                    "ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT "
                    "/ RESET are allowed in this context",
                    row->name);
        return false;
    }
    if ((client->modes & CLIENT_REPLICA && !(flags & COMMAND_FOR_REPLICAS)) ||
        (client->modes & CLIENT_MONITOR &&
         flags & (COMMAND_READONLY | COMMAND_WRITE | COMMAND_MAY_WRITE | COMMAND_PUBLISHES)))
        return call_fail(call, "ERR Replica can't interact with the keyspace");
    return true;
}

static const char *disk_objection(struct server *server)
{
    return server->aof.error ? aof_objection(server) : saving_objection(server);
}

const char *dispatch_objection(struct server *server, unsigned flags)
{
    const char *objection = flags & COMMAND_WRITE ? disk_objection(server) : NULL;

    return objection || !server->replication.may_object ? objection
                                                        : replication_objection(server, flags);
}

static bool admit_to_disk(struct call *call, unsigned flags)
{
    const char *objection = disk_objection(call->server);

    if (flags & COMMAND_RUNS_QUEUE)
        flags |= call->client->transaction.flags;
    /* PING too, so that a health check notices. */
    return !objection || !(flags & COMMAND_WRITE || strcmp(call->verb->row->name, "ping") == 0) ||
           call_fail(call, objection);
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
        return call_fail_subcommand(call);
    if (!verb_takes(verb, call->argc))
        return call_fail_arity(call);
    if (call->server->scripts.busy)
        return run_admits_other(call);
    if (call->server->loading.active && !loading_admits(call))
        return false;
    if ((call->server->saving.failed || call->server->aof.error) && !admit_to_disk(call, flags))
        return false;
    return call->client->modes ? admit_in_mode(call)
                               : admit_to_memory(call, flags) && admit_to_role(call, flags);
}

/* Rewrites the error at `mark`, so that the client knows that its transaction is over. */
static void abort_transaction(struct call *call, size_t mark)
{
    struct bytes output = buffer_bytes(&call->reply->buffer);
    size_t start = mark + strlen(strcmp(call->reply->error_code, "ERR") == 0 ? "-ERR " : "-");
    char why[256] = "";

    if (output.len > start)
        snprintf(why, sizeof why, "%.*s", (int)(output.len - start - 2), output.data + start);
    buffer_truncate(&call->reply->buffer, mark);
    reply_error(call->reply, "EXECABORT Transaction discarded because of: %s", why);
    transaction_end(call->server, call->client);
}

/* The command has been refused, with the error at `mark`. */
static void note_refusal(struct call *call, size_t mark)
{
    struct verb *verb = call->verb;

    if (verb && verb->row->flags & COMMAND_RUNS_QUEUE)
        abort_transaction(call, mark);
    else if (call->client->modes & CLIENT_IN_MULTI)
        call->client->transaction.refused = true;
    if (verb)
        verb->stats.rejected++;
    stats_count_error(&call->server->stats, call->reply);
}

void dispatch_count(struct server *server, struct client *client, struct verb *verb)
{
    verb->stats.calls++;
    verb->stats.failed += stats_count_error(&server->stats, &client->reply);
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

static void note_slow(const struct call *call, int64_t duration_ns)
{
    bool fast = call->verb->row->flags & COMMAND_FAST;

    slowlog_note(call, duration_ns);
    latency_note(call->server, fast ? LATENCY_FAST_COMMAND : LATENCY_COMMAND, duration_ns);
    stopwatch_read(&call->server->stopwatch);
}

static uint64_t deliberate_changes(const struct server *server)
{
    return server->changes - server->propagation.incidental;
}

static void run_propagated(struct call *call)
{
    struct server *server = call->server;
    uint64_t changes = deliberate_changes(server);

    propagate_enter(server);
    call->verb->row->run(call);

    bool changed = deliberate_changes(server) != changes;
    if (changed)
        aof_note_write(server, call->client);
    if (changed && call->verb->row->flags & COMMAND_WRITE) {
        /* Memory ran out part of the way through. */
        if (strcmp(call->reply->error_code, "OOM") == 0)
            propagate_loss(server);
        else if (!call->stated)
            propagate(server, call->space, call->argc, call->argv);
    }
    propagate_leave(server);
}

/* The store copies names and adds small objects without a way back, so memory is asked for first.
 * When it is short, what only reads or frees can still run. */
static bool has_room(const struct call *call)
{
    struct heap *heap = call->server->heap;
    unsigned flags = call->verb->row->flags;
    size_t size = call->argc * BYTES_PER_ARGUMENT;

    if (flags & COMMAND_READONLY)
        return true;
    for (size_t i = 1; i < call->argc; i++)
        size += call->argv[i].len;
    if (size < HEAP_PROBE_STEP && !(flags & COMMAND_DENYOOM))
        return true;
    /* These keep a name, and with it the request or a reply that repeats it. */
    if ((flags & COMMAND_BLOCKING || !(flags & COMMAND_WRITE)) &&
        !heap_has_room(heap, &heap->pinned, 2 * size))
        return false;
    return !(flags & COMMAND_WRITE) || heap_has_room(heap, &heap->movable, size);
}

/* The end of one command is the start of the next, so whatever else takes time between them must
 * be followed by a reading of the stopwatch. */
static void run_timed(struct call *call)
{
    struct server *server = call->server;
    int64_t start = server->stopwatch.reading;

    if (!has_room(call))
        call_fail_memory(call);
    else if (server->propagation.open)
        run_propagated(call);
    else
        call->verb->row->run(call);

    int64_t duration_ns = stopwatch_since(&server->stopwatch, start);
    call->verb->stats.ns += duration_ns;
    if (duration_ns >= server->slow_ns)
        note_slow(call, duration_ns);
}

/* A command that blocks is shown now, and counted when it ends. A script shows itself, ahead of
 * its commands. */
static void run(struct call *call)
{
    struct server *server = call->server;

    run_timed(call);
    if (!call->client->wait.command)
        dispatch_count(server, call->client, call->verb);
    if (!LIST_EMPTY(&server->clients.monitors) && !(call->verb->row->flags & COMMAND_RUNS_SCRIPT)) {
        monitor_feed(call);
        stopwatch_read(&server->stopwatch);
    }
}

void dispatch_queued(struct server *server, struct client *client, const struct request *request)
{
    struct call call = call_of(server, client, request);

    run(&call);
}

void dispatch_refuse(struct server *server, struct client *client, const struct request *request,
                     const char *error)
{
    reply_error(&client->reply, "%s", error);
    if (request->verb)
        request->verb->stats.rejected++;
    stats_count_error(&server->stats, &client->reply);
}

void dispatch_again(struct server *server, struct client *client)
{
    struct call call = call_of(server, client, &client->wait.command->request);

    server->clients.running = client;
    run_timed(&call);
    server->clients.running = NULL;
    if (!client->wait.renewed)
        dispatch_count(server, client, call.verb);
}

static bool must_queue(const struct call *call)
{
    return call->client->modes & CLIENT_IN_MULTI && !(call->verb->row->flags & COMMAND_UNQUEUED);
}

void dispatch(struct server *server, struct client *client, const struct request *request)
{
    struct call call = call_of(server, client, request);
    size_t mark = reply_mark(call.reply);
    struct client *outer = server->clients.running; /* whose script is busy */

    client->last_verb = call.verb;
    server->clients.running = outer ? outer : client;

    bool admitted = admit(&call);
    if (admitted && server->pause.active && pause_holds(&call)) {
        stopwatch_read(&server->stopwatch);
    } else if (admitted && !must_queue(&call)) {
        run(&call);
    } else {
        if (!admitted || !transaction_queue(&call))
            note_refusal(&call, mark);
        stopwatch_read(&server->stopwatch);
    }
    server->clients.running = outer;
    client_note_reply(client, mark);
    if (client->modes)
        client_end_reply(server, client, mark);
    if (!STAILQ_EMPTY(&server->waiting.ready) && !server->scripts.busy)
        blocking_serve(server);
}
