/* The append-only file: rewriting it, waiting for it, and its part of INFO. */
#include "core/commands/aof.h"

#include "core/commands/blocking.h"
#include "core/commands/info.h"
#include "core/persist/aof_rewrite.h"
#include "core/replicate/replicas.h"

void info_aof(struct buffer *out, struct server *server)
{
    const struct aof *aof = &server->aof;
    const struct aof_rewriting *rewriting = &aof->rewriting;
    bool in_progress = aof_is_rewriting(server);

    info_number(out, "aof_enabled", aof->state >= AOF_BASELESS);
    info_number(out, "aof_rewrite_in_progress", in_progress);
    info_number(out, "aof_rewrite_scheduled", rewriting->scheduled);
    info_number(out, "aof_last_rewrite_time_sec", rewriting->last_seconds);
    info_number(out, "aof_current_rewrite_time_sec",
                in_progress ? (server->now - server->child.started) / SECOND : -1);
    info_text(out, "aof_last_bgrewrite_status", rewriting->failures ? "err" : "ok");
    info_count(out, "aof_rewrites", rewriting->count);
    info_count(out, "aof_rewrites_consecutive_failures", rewriting->failures);
    info_text(out, "aof_last_write_status", aof->error ? "err" : "ok");
    info_count(out, "aof_last_cow_size", rewriting->cow_bytes);
    if (aof->state < AOF_BASELESS)
        return;
    info_count(out, "aof_current_size", aof_size(aof));
    info_count(out, "aof_base_size", aof->base_size);
    info_number(out, "aof_pending_rewrite", rewriting->scheduled);
    info_count(out, "aof_buffer_length", buffer_length(&aof->appender.pending));
    info_number(out, "aof_pending_bio_fsync", aof->appender.syncing);
    info_count(out, "aof_delayed_fsync", aof->delayed_syncs);
}

static void bgrewriteaof(struct call *call)
{
    struct server *server = call->server;

    if (aof_is_rewriting(server)) {
        call_fail(call, "ERR Background append only file rewriting already in progress");
    } else if (child_lives(&server->child) || call->client->modes & CLIENT_IN_MULTI) {
        server->aof.rewriting.scheduled = true;
        server->aof.rewriting.retry_due = 0;
        reply_status(call->reply, "Background append only file rewriting scheduled");
    } else if (aof_rewrite_start(server)) {
        reply_status(call->reply, "Background append only file rewriting started");
    } else {
        call_fail(call,
                  "ERR Cannot start to rewrite the append-only file: the server's log says why");
    }
}

/* ---- WAITAOF ---- */

#define LOG_IS_OFF "ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled."

static bool is_reached(const struct server *server, const struct disk_goal *goal)
{
    return (!goal->local || aof_has_synced(&server->aof, goal->position)) &&
           replicas_count_synced(server, goal->offset) >= goal->replicas;
}

static void reply_progress(struct reply *reply, const struct server *server,
                           const struct disk_goal *goal)
{
    reply_array(reply, 2);
    reply_integer(reply, aof_has_synced(&server->aof, goal->position));
    reply_integer(reply, replicas_count_synced(server, goal->offset));
}

void waitaof_reply(struct server *server, struct client *client)
{
    reply_progress(&client->reply, server, &client->wait.disks);
}

void waitaof_serve(struct server *server)
{
    FOR_EACH_BLOCKED(client, server, WAIT_DISKS) {
        const struct disk_goal *goal = &client->wait.disks;

        if (is_reached(server, goal))
            blocking_give_up(server, client, NULL);
        else if (goal->local && server->aof.state == AOF_OFF)
            blocking_give_up(server, client, LOG_IS_OFF);
        else if (goal->local && server->aof.appender.synced < goal->position)
            appender_start_sync(&server->aof.appender);
    }
}

static void waitaof(struct call *call)
{
    struct server *server = call->server;
    const struct outlet *outlets = server->propagation.outlets;
    /* The effects of a transaction that is under way are on no disk yet. */
    struct disk_goal goal = {
        .position = server->aof.appender.added + outlets[OUTLET_LOG].effects,
        .offset = outlets[OUTLET_REPLICAS].effects ? INT64_MAX : server->replication.last_write};
    int64_t timeout_ms;

    if (!call_integer_in(call, call->argv[1], 0, 1, NULL, &goal.local) ||
        !call_integer_in(call, call->argv[2], 0, INT64_MAX,
                         "ERR value is out of range, must be positive", &goal.replicas) ||
        !blocking_parse_milliseconds(call, call->argv[3], &timeout_ms))
        return;
    if (server->replication.following) {
        call_fail(call, "ERR WAITAOF cannot be used with replica instances.");
    } else if (goal.local && !server->config.aof.enabled) {
        call_fail(call, LOG_IS_OFF);
    } else if (is_reached(server, &goal) || !blocking_park(call, WAIT_DISKS, timeout_ms)) {
        reply_progress(call->reply, server, &goal);
    } else {
        call->client->wait.disks = goal;
        if (goal.replicas)
            replication_ask_for_acks(server);
    }
}

static const struct command rows[] = {
    {"bgrewriteaof", bgrewriteaof, 1, COMMAND_ADMIN, NO_KEYS, "",
     "Replaces the append-only file with a shorter one, in the background."},
    {"waitaof", waitaof, 4, COMMAND_BLOCKING, NO_KEYS, "numlocal numreplicas timeout",
     "Waits until all writes so far are synced to this log and to so many replicas' logs."},
};

COMMAND_FAMILY(aof_commands, "server", rows);
