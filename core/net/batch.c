#include "core/net/batch.h"

#include "core/commands/dispatch.h"
#include "core/limits.h"

#define BATCH_TIME (200 * MICROSECOND)

enum {
    BATCH_REQUESTS = 32,
    /* Past this many arguments there are keys enough to fetch. */
    BATCH_ARGUMENTS = PREFETCHED_KEYS,
};

struct batch {
    size_t count;
    struct request requests[BATCH_REQUESTS];
    size_t lengths[BATCH_REQUESTS]; /* in the input */
};

/* Requests that are parsed but not run are parsed again later. So whatever must be done only once
 * is left for the start of a batch: an inline request, an error, and noting progress. */
static enum parse_result parse_batch(struct parser *parser, struct batch *batch)
{
    struct parse_progress lookahead = {0};
    enum parse_result result;

    batch->count = 0;
    do {
        const char *start = parser->next;
        size_t before = parser->arguments->count;

        result = parse_request(parser);
        if (result != PARSE_READY)
            break;
        batch->requests[batch->count].argc = parser->arguments->count - before;
        batch->lengths[batch->count++] = (size_t)(parser->next - start);
        parser->progress = &lookahead;
    } while (batch->count < BATCH_REQUESTS && parser->arguments->count < BATCH_ARGUMENTS &&
             parser->next < parser->end && !parser_at_inline(parser) && !parser->untrusted);
    parser->progress = NULL;
    return batch->count ? PARSE_READY : result;
}

static void resolve(struct server *server, struct batch *batch, const struct bytes *argv)
{
    for (struct request *request = batch->requests; request < batch->requests + batch->count;
         request++) {
        request->argv = argv;
        request->verb =
            request->argc ? registry_resolve(&server->commands, request->argc, argv) : NULL;
        argv += request->argc;
    }
}

static bool may_run(const struct server *server, const struct client *client)
{
    return client->fate == CLIENT_OPEN && !client->wait.command && !limits_hold(server, client) &&
           !server->stopping;
}

/* The clock stands still during a batch, so one that turns out slow is cut short. */
static void run_batch(struct server *server, struct client *client, const struct batch *batch)
{
    struct stopwatch *stopwatch = &server->stopwatch;

    stopwatch_read(stopwatch);

    int64_t end = stopwatch_later(stopwatch, BATCH_TIME);
    for (size_t i = 0; i < batch->count && may_run(server, client) && stopwatch->reading < end;
         i++) {
        buffer_consume(&client->input, batch->lengths[i]);
        if (batch->requests[i].argc)
            dispatch(server, client, &batch->requests[i]);
    }
}

static void refuse_malformed(struct server *server, struct client *client, const char *why)
{
    log_write(&server->log, LOG_VERBOSE, "Protocol error from %s: %s", client->origin.address, why);
    reply_error(&client->reply, "ERR Protocol error: %s", why);
    stats_count_error(&server->stats, &client->reply);
    client->fate = CLIENT_CLOSING;
}

bool batch_run(struct server *server, struct client *client, struct parse_progress *progress,
               struct arguments *arguments)
{
    struct buffer *input = &client->input;

    if (!buffer_length(input) || !may_run(server, client))
        return false;

    struct batch batch;
    struct parser parser = {
        .next = input->data + input->start,
        .end = input->data + input->end,
        .bulk_limit = server->config.proto_max_bulk_len,
        .untrusted = dispatch_needs_password(server, client),
        .progress = progress,
        .arguments = arguments,
    };
    if (parse_batch(&parser, &batch) == PARSE_MALFORMED)
        refuse_malformed(server, client, parser.error);
    resolve(server, &batch, arguments->items);
    dispatch_prefetch(server, client, batch.requests, batch.count);
    run_batch(server, client, &batch);
    limits_check_output(server, client);
    arguments_reset(arguments);
    return batch.count > 0;
}
