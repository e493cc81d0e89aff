#include "core/commands/transaction.h"

#include "core/commands/call.h"
#include "core/commands/dispatch.h"
#include "core/limits.h"

bool transaction_queue(struct call *call)
{
    struct transaction *transaction = &call->client->transaction;

    if (!transaction->refused && !call->client->watches.spoiled) {
        struct saved_request *saved = call_save(call);

        if (!saved)
            return false;
        STAILQ_INSERT_TAIL(&transaction->queue, saved, link);
        transaction->count++;
        transaction->bytes += saved->size;
        if (saved->size > transaction->largest)
            transaction->largest = saved->size;
        transaction->flags |= call->verb->row->flags;
    }
    reply_status(call->reply, "QUEUED");
    return true;
}

static void free_first(struct heap *heap, struct transaction *transaction)
{
    struct saved_request *first = STAILQ_FIRST(&transaction->queue);

    STAILQ_REMOVE_HEAD(&transaction->queue, link);
    transaction->count--;
    transaction->bytes -= first->size;
    transaction->largest = 0;
    request_free(heap, first);
}

void transaction_end(struct server *server, struct client *client)
{
    while (client->transaction.count)
        free_first(server->heap, &client->transaction);
    client->transaction = (struct transaction){0};
    client->modes &= ~(unsigned)CLIENT_IN_MULTI;
    watching_end(server, client);
}

static void multi(struct call *call)
{
    call->client->modes |= CLIENT_IN_MULTI;
    STAILQ_INIT(&call->client->transaction.queue);
    reply_ok(call->reply);
}

/* It runs to its end even if the client is dropped on the way. */
static void run_queue(struct server *server, struct client *client)
{
    struct transaction *transaction = &client->transaction;

    watching_end(server, client);
    reply_array(&client->reply, transaction->count);
    while (transaction->count) {
        dispatch_queued(server, client, &STAILQ_FIRST(&transaction->queue)->request);
        free_first(server->heap, transaction);
        limits_check_output(server, client);
    }
}

static void exec(struct call *call)
{
    struct client *client = call->client;

    if (!(client->modes & CLIENT_IN_MULTI)) {
        call_fail(call, "ERR EXEC without MULTI");
        return;
    }
    if (client->transaction.refused)
        call_fail(call, "EXECABORT Transaction discarded because of previous errors.");
    else if (watching_is_spoiled(call->server, client))
        reply_null_array(call->reply);
    else
        run_queue(call->server, client);
    transaction_end(call->server, client);
}

static void discard(struct call *call)
{
    if (!(call->client->modes & CLIENT_IN_MULTI)) {
        call_fail(call, "ERR DISCARD without MULTI");
        return;
    }
    transaction_end(call->server, call->client);
    reply_ok(call->reply);
}

static void watch(struct call *call)
{
    for (size_t i = 1; i < call->argc; i++)
        watching_add(call->server, call->client, call->argv[i]);
    reply_ok(call->reply);
}

static void unwatch(struct call *call)
{
    watching_end(call->server, call->client);
    reply_ok(call->reply);
}

static const struct command rows[] = {
    {"multi", multi, 1, COMMAND_FAST | COMMAND_NO_MULTI, NO_KEYS, "",
     "Queues the commands that follow, until EXEC or DISCARD."},
    {"exec", exec, 1, COMMAND_UNQUEUED | COMMAND_RUNS_QUEUE, NO_KEYS, "",
     "Runs the queued commands, with no other client's between them."},
    {"discard", discard, 1, COMMAND_FAST | COMMAND_UNQUEUED, NO_KEYS, "",
     "Forgets the queued commands."},
    {"watch", watch, -2, COMMAND_FAST | COMMAND_NO_MULTI, ALL_KEYS, "key [key ...]",
     "Makes the next EXEC run nothing if one of the keys changes first."},
    {"unwatch", unwatch, 1, COMMAND_FAST, NO_KEYS, "", "Forgets the watched keys."},
};

COMMAND_FAMILY(transaction_commands, "transactions", rows);
