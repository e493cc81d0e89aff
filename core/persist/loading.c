#include "core/persist/loading.h"

#include "core/commands/blocking.h"
#include "core/commands/call.h"
#include "core/commands/command_info.h"

void loading_start(struct server *server, const struct load_job *job)
{
    struct loading *loading = &server->loading;

    loading->active = true;
    loading->job = *job;
    loading->loaded_bytes = 0;
    loading->started_ms = server->now_ms;
    server_pause_defrag(server);
}

static void finish(struct server *server, enum load_result result)
{
    struct loading *loading = &server->loading;

    loading->active = false;
    loading->job.done(server, loading->job.context, result);
    server_pause_defrag(server);
}

void loading_run(struct server *server)
{
    struct loading *loading = &server->loading;

    if (!loading->active)
        return;

    enum load_result result = loading->job.step(server, loading->job.context);
    server_read_clock(server);
    if (result == LOAD_MORE)
        return;
    finish(server, result);
    blocking_serve(server);
}

void loading_cancel(struct server *server)
{
    if (server->loading.active)
        finish(server, LOAD_CANCELLED);
}

static bool is_allowed(const struct verb *verb)
{
    static const char allowed[] =
        "auth client command config debug discard echo exec hello info lastsave latency monitor "
        "multi psubscribe publish pubsub punsubscribe quit replconf reset role select shutdown "
        "slowlog spublish ssubscribe subscribe sunsubscribe time unsubscribe unwatch watch";
    const struct verb *family = verb->container ? verb->container : verb;

    return command_has_word(allowed, bytes_of(family->row->name)) &&
           strcmp(verb->row->name, "debug|reload") != 0;
}

bool loading_admits(struct call *call)
{
    const struct transaction *transaction = &call->client->transaction;
    bool allowed = is_allowed(call->verb);

    if (call->verb->row->flags & COMMAND_RUNS_QUEUE)
        for (const struct saved_request *queued = STAILQ_FIRST(&transaction->queue); queued;
             queued = STAILQ_NEXT(queued, link))
            allowed = allowed && is_allowed(queued->request.verb);
    return allowed || call_fail(call, "LOADING Redis is loading the dataset in memory");
}
