#include "core/shutdown.h"

#include "core/commands/blocking.h"
#include "core/replicate/replicas.h"
#include "core/replicate/upstream.h"

static bool finish(struct server *server, struct shutdown_request request)
{
    /* Until a sync's load is done, the data is the old, and whole. */
    if (upstream_status(server).phase == LINK_LOADING)
        loading_cancel(server);

    /* Data that is only partly loaded must not replace the file that it comes from. */
    bool saves =
        (request.save || (server->config.save.len && !request.no_save)) && !server->loading.active;

    child_cancel(server);
    if (!aof_finish(server) && !request.force && !request.no_save) {
        log_write(&server->log, LOG_WARNING,
                  "Not stopping, since the append-only file lacks some writes. SHUTDOWN NOSAVE "
                  "stops anyway");
        return false;
    }
    if (saves && !saving_save(server) && !request.force) {
        log_write(&server->log, LOG_WARNING,
                  "Not stopping, since the data is not saved. SHUTDOWN NOSAVE stops anyway");
        return false;
    }
    loading_cancel(server);
    server->stopping = true;
    return true;
}

static int64_t count_behind(const struct server *server)
{
    return replicas_count_online(server) - replicas_count_at(server, server->shutdown.offset);
}

void shutdown_abort(struct server *server)
{
    server->shutdown.waiting = false;
    pause_for_shutdown(server, false);
    blocking_give_up_all(server, WAIT_SHUTDOWN, SHUTDOWN_ERROR);
}

bool shutdown_begin(struct server *server, struct shutdown_request request)
{
    struct shutdown *shutdown = &server->shutdown;
    int64_t patience = server->config.replication.shutdown_timeout * SECOND;

    if (!shutdown->waiting) {
        shutdown->offset = server->replication.history.end;
        shutdown->deadline = server->now + patience;
    }
    if (request.now || server->now >= shutdown->deadline || !count_behind(server)) {
        if (count_behind(server))
            log_write(&server->log, LOG_WARNING, "Not all replicas have caught up");
        if (!finish(server, request) && shutdown->waiting)
            shutdown_abort(server);
        return server->stopping;
    }
    if (!shutdown->waiting) {
        log_write(&server->log, LOG_NOTICE, "Waiting for replicas before stopping");
        pause_for_shutdown(server, true);
        replication_ask_for_acks(server);
    }
    shutdown->waiting = true;
    shutdown->request = request;
    return true;
}

void shutdown_run(struct server *server)
{
    if (!server->stopping)
        shutdown_begin(server, server->shutdown.request);
}
