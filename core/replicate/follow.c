/* Applying the primary's stream. What has taken effect moves from the input to the history, so a
 * transaction counts towards the offset whole or not at all. */
#include "core/base/number.h"
#include "core/commands/dispatch.h"
#include "core/net/socket.h"
#include "core/replicate/link.h"

enum {
    BATCH_REQUESTS = 16,
    BATCH_ARGUMENTS = 128,
};

/* Requests are parsed ahead, so that the cache misses of their keys overlap. */
struct batch {
    size_t count;
    struct request requests[BATCH_REQUESTS];
    size_t lengths[BATCH_REQUESTS];
    struct bytes arguments[BATCH_ARGUMENTS];
};

static void note_synced(struct upstream *link)
{
    const struct aof *aof = &link->server->aof;

    if (!aof_has_synced(aof, link->syncing_position))
        return;
    link->synced = link->syncing;
    link->syncing = link->server->replication.history.end;
    link->syncing_position = aof->appender.added;
    if (aof_has_synced(aof, link->syncing_position))
        link->synced = link->syncing;
}

void follow_acknowledge(struct upstream *link)
{
    char digits[2][INTEGER_TEXT_SIZE];

    note_synced(link);

    struct bytes words[] = {WORD("REPLCONF"), WORD("ACK"),
                            number_format(link->server->replication.history.end, digits[0]),
                            WORD("FACK"), number_format(link->synced, digits[1])};
    link_send(link, link->server->aof.state == AOF_ON ? 5 : 3, words);
}

void follow_begin(struct upstream *link)
{
    struct server *server = link->server;
    char addresses[2][ADDRESS_SIZE];
    struct origin origin = socket_describe(link->watch.fd, addresses[0], addresses[1]);

    applier_init(&link->applier, server, "");
    client_join(server, &link->applier.client, &origin);
    link->applier.client.database = link->database;
    link->phase = LINK_UP;
    link->parsed = 0;
    link->synced = link->syncing = -1;
    link->syncing_position = 0;
    link->error[0] = '\0';
    link->heard = link->changed = server->now;
    /* A diskless primary sends nothing before this. */
    follow_acknowledge(link);
    replication_hurry(server);
}

void follow_end(struct upstream *link)
{
    applier_free(&link->applier);
    client_leave(link->server, &link->applier.client);
}

/* A request too long for the batch's arguments keeps the applier's, and so is its last. */
static enum parse_result parse_batch(struct upstream *link, struct batch *batch)
{
    struct bytes input = buffer_bytes(&link->input);
    size_t used = 0;

    batch->count = 0;
    for (size_t at = link->parsed; at < input.len && batch->count < BATCH_REQUESTS;) {
        struct request *request = &batch->requests[batch->count];
        enum parse_result result =
            apply_parse(&link->applier, (struct bytes){input.data + at, input.len - at}, request,
                        &batch->lengths[batch->count]);

        if (result != PARSE_READY)
            return result;
        at += batch->lengths[batch->count++];
        if (request->argc > BATCH_ARGUMENTS - used)
            break;
        if (request->argc)
            request->argv = memcpy(batch->arguments + used, request->argv,
                                   request->argc * sizeof(struct bytes));
        used += request->argc;
    }
    return batch->count ? PARSE_READY : PARSE_PARTIAL;
}

static bool apply(struct upstream *link, const struct request *request, bool *asked)
{
    if (request->argc && bytes_is(request->argv[0], "replconf")) {
        *asked |= request->argc > 1 && bytes_is(request->argv[1], "getack");
        return true;
    }
    link->applier.client.last_verb = request->verb;
    return apply_request(&link->applier, request);
}

static bool apply_batch(struct upstream *link, const struct batch *batch, bool *asked)
{
    size_t settled = 0;

    dispatch_prefetch(link->server, &link->applier.client, batch->requests, batch->count);
    for (size_t i = 0; i < batch->count; i++) {
        if (!apply(link, &batch->requests[i], asked))
            return false;
        link->parsed += batch->lengths[i];
        if (!applier_in_transaction(&link->applier))
            settled = link->parsed;
    }
    replication_feed(link->server, (struct bytes){buffer_bytes(&link->input).data, settled});
    buffer_consume(&link->input, settled);
    link->parsed -= settled;
    link->database = link->applier.client.database;
    return true;
}

void follow_read(struct upstream *link)
{
    enum parse_result result = PARSE_READY;
    bool asked = false;
    struct batch batch;

    link->applier.client.active = link->heard;
    while (result == PARSE_READY) {
        result = parse_batch(link, &batch);
        if ((batch.count && !apply_batch(link, &batch, &asked)) || result == PARSE_MALFORMED) {
            /* Going on from this offset would meet the same command, or repeat part of a
             * transaction. */
            replication_forget(link->server);
            link_halt(link, "cannot apply the primary's stream: %s", link->applier.error);
            return;
        }
    }
    if (asked)
        follow_acknowledge(link);
}
