/* The append-only file: rewriting it, and its part of INFO. */
#include "core/commands/call.h"
#include "core/commands/info.h"
#include "core/persist/aof_rewrite.h"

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

static const struct command rows[] = {
    {"bgrewriteaof", bgrewriteaof, 1, COMMAND_ADMIN, NO_KEYS, "",
     "Replaces the append-only file with a shorter one, in the background."},
};

COMMAND_FAMILY(aof_commands, "server", rows);
