#include "core/persist/aof.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "core/commands/aof.h"
#include "core/persist/aof_adopt.h"
#include "core/persist/aof_rewrite.h"
#include "core/server.h"

enum {
    /* A primary's writes cannot be refused. Past this much of them, a failed log is given up. */
    BACKLOG_LIMIT = 256 << 20,
    NO_BASE = -1, /* as an error */
};

void aof_init(struct server *server)
{
    server->aof = (struct aof){.manifest.parts.heap = server->heap, .rewriting.last_seconds = -1};
    appender_init(&server->aof.appender, server->heap);
}

void aof_free(struct server *server)
{
    propagate_close(server, OUTLET_LOG);
    appender_free(&server->aof.appender);
    manifest_clear(&server->aof.manifest);
}

/* ---- Failure ---- */

static void set_error(struct server *server, int error)
{
    struct aof *aof = &server->aof;

    if (error == aof->error)
        return;

    const char *why = error == NO_BASE ? "a new log could not be started" : strerror(error);
    aof->error = error;
    snprintf(aof->objection, sizeof aof->objection, "MISCONF Errors writing to the AOF file: %s",
             why);
    if (error)
        log_write(&server->log, LOG_WARNING,
                  "Cannot write the append-only file, so writes are refused: %s", why);
    else
        log_write(&server->log, LOG_WARNING, "The append-only file no longer stops writes");
}

const char *aof_objection(const struct server *server)
{
    return server->aof.error ? server->aof.objection : NULL;
}

void aof_note_no_base(struct server *server)
{
    if (!server->aof.error)
        set_error(server, NO_BASE);
}

/* The files cannot be carried on, so only a rewrite helps. */
static void give_up(struct server *server, int error)
{
    aof_restart(server);
    set_error(server, error);
}

/* ---- Taking effects ---- */

static bool add_timestamp(struct server *server)
{
    struct aof *aof = &server->aof;
    char line[32];

    if (!server->config.aof.timestamps || aof->stamped == server->now_ms / 1000)
        return true;
    aof->stamped = server->now_ms / 1000;
    sprintf(line, "#TS:%" PRId64 "\r\n", aof->stamped);
    return appender_add(&aof->appender, bytes_of(line));
}

static void lose(struct server *server)
{
    server->aof.appender.added++; /* so that it does not count as synced */
    if (server->aof.state == AOF_ON)
        give_up(server, ENOMEM);
    else
        aof_restart(server);
}

static void take(struct server *server, struct bytes unit)
{
    struct aof *aof = &server->aof;

    /* The log has been finished, and these may be the effects of half a script. */
    if (server->stopping)
        return;
    aof->unflushed = true;
    if (!add_timestamp(server) || !appender_add(&aof->appender, unit))
        lose(server);
    else if (aof->error && buffer_length(&aof->appender.pending) > BACKLOG_LIMIT + unit.len)
        give_up(server, aof->error);
}

static const struct outlet_ops outlet = {take, lose};

void aof_append_to(struct server *server, int fd)
{
    struct aof *aof = &server->aof;

    aof->earlier_size = aof_size(aof);
    aof->stamped = 0;
    appender_close(&aof->appender);
    appender_open(&aof->appender, fd);
    propagate_open(server, OUTLET_LOG, &outlet);
    propagate_reselect(server, OUTLET_LOG);
}

void aof_note_whole(struct server *server)
{
    struct aof *aof = &server->aof;
    struct stat status;

    aof->earlier_size = 0;
    for (size_t i = 0; i + 1 < manifest_count(&aof->manifest); i++)
        if (stat(aof_path_of(&server->config, manifest_part(&aof->manifest, i)->name).text,
                 &status) == 0)
            aof->earlier_size += (uint64_t)status.st_size;
    aof->base_size = aof_size(aof);
    aof->state = AOF_ON;
}

/* ---- Writing and syncing ---- */

static bool may_sync(const struct server *server)
{
    return !server->config.aof.no_sync_on_rewrite || !child_lives(&server->child);
}

static bool syncs_always(const struct server *server)
{
    return server->config.aof.sync == AOF_SYNC_ALWAYS && may_sync(server);
}

static bool write_pending(struct server *server, bool sync)
{
    struct aof *aof = &server->aof;
    bool written = appender_write(&aof->appender, sync);

    if (aof->appender.sync_error)
        give_up(server, aof->appender.sync_error);
    else if (!written)
        set_error(server, errno);
    else if (aof->state == AOF_ON)
        set_error(server, 0);
    return !aof->error;
}

void aof_flush(struct server *server)
{
    if (server->aof.unflushed && !server->aof.error)
        write_pending(server, syncs_always(server));
    server->aof.unflushed = false;
    if (server->waiting.clients)
        waitaof_serve(server);
}

bool aof_settle(struct server *server)
{
    return write_pending(server, true);
}

static void sync_each_second(struct server *server)
{
    struct aof *aof = &server->aof;

    if (server->now < aof->sync_due || aof->appender.synced == aof->appender.written ||
        !may_sync(server))
        return;
    aof->delayed_syncs += aof->appender.syncing;
    aof->sync_due = server->now + SECOND;
    appender_start_sync(&aof->appender);
}

void aof_tick(struct server *server)
{
    struct aof *aof = &server->aof;
    struct appender *appender = &aof->appender;

    aof_configure(server);
    appender_poll(appender);
    /* What is unflushed is left to the end of the turn, so that it shares that sync. */
    if (aof->error || !aof->unflushed)
        write_pending(server, syncs_always(server));
    if (!buffer_length(&appender->pending))
        buffer_free(&appender->pending);
    if (server->config.aof.sync == AOF_SYNC_EVERYSEC)
        sync_each_second(server);
    waitaof_serve(server);
    aof_rewrite_tick(server);
}

/* ---- Starting and stopping ---- */

void aof_restart(struct server *server)
{
    struct aof *aof = &server->aof;

    if (aof->state < AOF_BASELESS)
        return;
    aof_rewrite_cancel(server);
    appender_close(&aof->appender);
    aof->state = AOF_BASELESS;
    aof->rewriting.scheduled = true;
}

void aof_leave_folder(struct server *server)
{
    aof_settle(server);
    aof_rewrite_cancel(server);
    aof_restart(server);
}

static void switch_on(struct server *server)
{
    aof_mark_outdated(server);
    server->aof.state = AOF_BASELESS;
    server->aof.rewriting.retry_due = 0;
    propagate_open(server, OUTLET_LOG, &outlet);
    aof_restart(server);
}

static void switch_off(struct server *server)
{
    struct aof *aof = &server->aof;

    aof_leave_folder(server);
    propagate_close(server, OUTLET_LOG);
    set_error(server, 0);
    aof->state = AOF_OFF;
    aof->rewriting.scheduled = false;
}

void aof_configure(struct server *server)
{
    enum aof_state state = server->aof.state;

    if (state == AOF_OFF && server->config.aof.enabled)
        switch_on(server);
    else if (state >= AOF_BASELESS && !server->config.aof.enabled)
        switch_off(server);
}

bool aof_finish(struct server *server)
{
    struct aof *aof = &server->aof;

    aof_rewrite_cancel(server);
    if (aof->state < AOF_BASELESS || (aof->state == AOF_ON && aof_settle(server)))
        return true;
    /* Under `always`, what could not be written has been answered with errors. */
    return (aof->state == AOF_ON && syncs_always(server)) ||
           (!server->scripts.busy && aof_rewrite_now(server));
}

/* ---- Replies ---- */

void aof_note_write(struct server *server, struct client *client)
{
    if (server->aof.state >= AOF_BASELESS && server->config.aof.sync == AOF_SYNC_ALWAYS &&
        !(client->modes & (CLIENT_UNCONFIRMED | CLIENT_APPLIES | CLIENT_SCRIPT))) {
        client->modes |= CLIENT_UNCONFIRMED;
        client->unconfirmed.count = 0;
    }
}

void aof_confirm(struct server *server, struct client *client)
{
    struct unconfirmed *unconfirmed = &client->unconfirmed;

    client->modes &= ~(unsigned)CLIENT_UNCONFIRMED;
    if (!server->aof.error || !unconfirmed->count)
        return;
    buffer_truncate(&client->reply.buffer, unconfirmed->mark);
    for (size_t i = 0; i < unconfirmed->count; i++) {
        reply_error(&client->reply, "%s", server->aof.objection);
        stats_count_error(&server->stats, &client->reply);
    }
}

size_t aof_buffer_bytes(const struct server *server)
{
    return buffer_footprint(&server->aof.appender.pending) +
           buffer_footprint(&server->propagation.outlets[OUTLET_LOG].unit.buffer);
}
