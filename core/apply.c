#include "core/apply.h"

#include <stdio.h>

#include "core/base/escape.h"
#include "core/commands/blocking.h"
#include "core/commands/dispatch.h"

enum {
    KEPT_REPLY_CAPACITY = 4096
};

void applier_init(struct applier *applier, struct server *server, const char *name)
{
    *applier = (struct applier){
        .server = server,
        .client = {.reply.buffer.heap = server->heap,
                   .input.heap = server->heap,
                   .modes = CLIENT_APPLIES,
                   .authenticated = true,
                   .origin = {.fd = -1, .address = name, .server_address = ""}},
    };
    arguments_init(&applier->arguments, server->heap);
}

void applier_free(struct applier *applier)
{
    transaction_end(applier->server, &applier->client);
    buffer_free(&applier->client.reply.buffer);
    arguments_free(&applier->arguments);
}

/* A stream has no inline commands, so that damage cannot pass for one. */
static enum parse_result parse_blank_line(struct applier *applier, struct bytes input,
                                          size_t *length)
{
    *length = input.data[0] == '\r' ? 2 : 1;
    if (input.len < *length)
        return PARSE_PARTIAL;
    if (input.data[*length - 1] == '\n')
        return PARSE_READY;
    snprintf(applier->error, sizeof applier->error, "expected '*', got the byte 0x%02x",
             (unsigned char)input.data[0]);
    return PARSE_MALFORMED;
}

enum parse_result apply_parse(struct applier *applier, struct bytes input, struct request *request,
                              size_t *length)
{
    struct arguments *arguments = &applier->arguments;
    struct parser parser = {
        .next = (char *)input.data,
        .end = (char *)input.data + input.len,
        .bulk_limit = INT64_MAX / 2,
        .progress = &applier->progress,
        .arguments = arguments,
    };

    *request = (struct request){0};
    if (parser_at_inline(&parser))
        return parse_blank_line(applier, input, length);
    arguments_reset(arguments);

    enum parse_result result = parse_request(&parser);
    if (result == PARSE_MALFORMED)
        escape_controls(bytes_of(parser.error), applier->error, sizeof applier->error);
    if (result != PARSE_READY)
        return result;
    *length = (size_t)(parser.next - input.data);
    if (arguments->count)
        *request = (struct request){
            arguments->count, arguments->items,
            registry_resolve(&applier->server->commands, arguments->count, arguments->items)};
    return PARSE_READY;
}

static bool fail(struct applier *applier, const struct request *request, struct bytes why)
{
    char message[sizeof applier->error];

    snprintf(message, sizeof message, "'%.*s': %.*s", BYTES_SHOWN(request->argv[0]),
             BYTES_SHOWN(why));
    escape_controls(bytes_of(message), applier->error, sizeof applier->error);
    return false;
}

/* Takes the client's reply, and fails if it is an error. */
static bool check_reply(struct applier *applier, const struct request *request)
{
    struct buffer *output = &applier->client.reply.buffer;
    struct bytes reply = buffer_bytes(output);
    bool good = !reply.len || reply.data[0] != '-' ||
                fail(applier, request, (struct bytes){reply.data + 1, reply.len - 3});

    buffer_truncate(output, 0);
    if (output->capacity > KEPT_REPLY_CAPACITY)
        buffer_free(output);
    return good;
}

static bool run(struct applier *applier, const struct request *request)
{
    dispatch_queued(applier->server, &applier->client, request);
    return check_reply(applier, request);
}

static bool enqueue(struct applier *applier, const struct request *request)
{
    struct client *client = &applier->client;

    transaction_queue(&(struct call){.server = applier->server,
                                     .client = client,
                                     .reply = &client->reply,
                                     .verb = request->verb,
                                     .argc = request->argc,
                                     .argv = request->argv});
    return check_reply(applier, request);
}

/* EXEC itself would bury an error among the other replies. */
static bool run_queue(struct applier *applier)
{
    bool good = true;

    propagate_enter(applier->server);
    for (struct saved_request *saved = STAILQ_FIRST(&applier->client.transaction.queue);
         saved && good; saved = STAILQ_NEXT(saved, link))
        good = run(applier, &saved->request);
    propagate_leave(applier->server);
    transaction_end(applier->server, &applier->client);
    return good;
}

static bool belongs_in_stream(const struct command *row)
{
    /* Before version 7, Redis could send scripts in place of their effects. */
    static const char *const others[] = {"select",  "multi",       "exec",
                                         "ping",    "discard",     "eval",
                                         "evalsha", "script|load", "script|flush"};

    if (row->flags & (COMMAND_WRITE | COMMAND_PUBLISHES))
        return true;
    for (size_t i = 0; i < LENGTH_OF(others); i++)
        if (strcmp(row->name, others[i]) == 0)
            return true;
    return false;
}

/* NULL if there is none. */
static const char *objection(const struct applier *applier, const struct request *request)
{
    const struct verb *verb = request->verb;

    if (!verb)
        return "snug does not have this command";
    if (!verb_takes(verb, request->argc))
        return "wrong number of arguments";
    if (!belongs_in_stream(verb->row) ||
        (applier_in_transaction(applier) && verb->row->flags & COMMAND_NO_MULTI))
        return "this command has no place here";
    return NULL;
}

bool apply_request(struct applier *applier, const struct request *request)
{
    struct server *server = applier->server;
    bool good;

    if (!request->argc)
        return true;

    const char *why = objection(applier, request);
    if (why)
        return fail(applier, request, bytes_of(why));

    unsigned flags = request->verb->row->flags;
    if (applier_in_transaction(applier) && !(flags & COMMAND_UNQUEUED))
        return enqueue(applier, request);
    stopwatch_read(&server->stopwatch);
    server->expiry.applying = true;
    good = applier_in_transaction(applier) && flags & COMMAND_RUNS_QUEUE ? run_queue(applier)
                                                                         : run(applier, request);
    server->expiry.applying = false;
    if (!STAILQ_EMPTY(&server->waiting.ready))
        blocking_serve(server);
    return good;
}
