/* What INFO says about replication. Sentinel reads these fields. */
#include <inttypes.h>

#include "core/commands/info.h"
#include "core/replicate/replicas.h"
#include "core/replicate/upstream.h"

static void describe_sync(struct buffer *out, const struct server *server,
                          const struct link_status *link)
{
    int64_t size = link->snapshot_size;

    info_number(out, "master_sync_total_bytes", size);
    info_number(out, "master_sync_read_bytes", link->snapshot_received);
    info_number(out, "master_sync_left_bytes", size ? size - link->snapshot_received : 0);
    info_decimal(out, "master_sync_perc",
                 size ? 100.0 * (double)link->snapshot_received / (double)size : 0);
    info_number(out, "master_sync_last_io_seconds_ago", server_seconds_since(server, link->heard));
}

static void describe_link(struct buffer *out, const struct server *server)
{
    const struct replication_options *settings = &server->config.replication;
    struct link_status link = upstream_status(server);
    int64_t offset = server->replication.history.end;
    bool up = link.phase == LINK_UP;
    bool syncing = link.phase == LINK_RECEIVING || link.phase == LINK_LOADING;

    info_text(out, "master_host", link.host);
    info_number(out, "master_port", link.port);
    info_text(out, "master_link_status", up ? "up" : "down");
    info_text(out, "master_link_error", link.error);
    info_number(out, "master_link_halted", link.halted);
    info_number(out, "master_last_io_seconds_ago",
                server_seconds_since(server, up ? link.heard : NEVER));
    info_number(out, "master_sync_in_progress", syncing);
    info_number(out, "slave_read_repl_offset", offset + (int64_t)link.unapplied);
    info_number(out, "slave_repl_offset", offset);
    if (syncing)
        describe_sync(out, server, &link);
    if (!up)
        info_number(out, "master_link_down_since_seconds",
                    server_seconds_since(server, link.down_since));
    /* Sentinel never promotes a replica of priority 0, and a halted one lacks writes. */
    info_number(out, "slave_priority", link.halted ? 0 : settings->priority);
    info_number(out, "slave_read_only", settings->read_only);
    info_number(out, "replica_announced", settings->announced);
}

static void describe_replicas(struct buffer *out, const struct server *server)
{
    static const char *const phases[] = {
        [REPLICA_QUEUED] = "wait_bgsave",
        [REPLICA_FORKED] = "wait_bgsave",
        [REPLICA_RECEIVING] = "send_bulk",
        [REPLICA_ONLINE] = "online",
    };
    size_t count = 0;

    FOR_EACH_REPLICA(replica, server)
        count += replica_is_listed(replica);
    info_count(out, "connected_slaves", count);
    if (replicas_are_required(server))
        info_number(out, "min_slaves_good_slaves", replicas_count_good(server));
    count = 0;
    FOR_EACH_REPLICA(replica, server)
        if (replica_is_listed(replica))
            buffer_printf(
                out,
                "slave%zu:ip=%s,port=%" PRId64 ",state=%s,offset=%" PRId64 ",lag=%" PRId64 "\r\n",
                count++, replica->host.data, replica->port, phases[replica->phase], replica->acked,
                replica->phase == REPLICA_ONLINE ? server_seconds_since(server, replica->acked_at)
                                                 : 0);
}

void info_replication(struct buffer *out, struct server *server)
{
    const struct history *history = &server->replication.history;

    info_text(out, "role", server->replication.following ? "slave" : "master");
    if (server->replication.following)
        describe_link(out, server);
    describe_replicas(out, server);
    info_text(out, "master_failover_state", "no-failover");
    info_text(out, "master_replid", history->id);
    info_text(out, "master_replid2", history->former_id);
    info_number(out, "master_repl_offset", history->end);
    info_number(out, "second_repl_offset", history->former_end + (history->former_end >= 0));
    info_number(out, "repl_backlog_active", history->active);
    info_number(out, "repl_backlog_size", server->config.replication.backlog_size);
    info_number(out, "repl_backlog_first_byte_offset", history->active ? history->start + 1 : 0);
    info_number(out, "repl_backlog_histlen", history->end - history->start);
}

void info_replication_stats(struct buffer *out, const struct server *server)
{
    const struct replication_stats *stats = &server->stats.replication;

    info_count(out, "total_net_repl_input_bytes", stats->bytes_in);
    info_count(out, "total_net_repl_output_bytes", stats->bytes_out);
    info_count(out, "sync_full", stats->full_syncs);
    info_count(out, "sync_partial_ok", stats->partial_syncs);
    info_count(out, "sync_partial_err", stats->partial_refusals);
}
