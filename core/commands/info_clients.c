/* The parts of INFO that are about clients and their commands. */
#include <inttypes.h>

#include "core/commands/info.h"

static size_t topic_count(const struct roster *rosters, int64_t count)
{
    size_t topics = 0;

    for (int64_t i = 0; i < count; i++)
        topics += rosters[i].topics.count;
    return topics;
}

void info_clients(struct buffer *out, struct server *server)
{
    int64_t databases = server->config.databases;

    info_count(out, "connected_clients", server->clients.count - server->replication.replica_count);
    info_count(out, "cluster_connections", 0);
    info_number(out, "maxclients", server->config.maxclients);
    info_count(out, "client_recent_max_input_buffer", peak_recent(&server->stats.input_peak));
    info_count(out, "client_recent_max_output_buffer", peak_recent(&server->stats.output_peak));
    info_count(out, "blocked_clients", server->waiting.clients);
    info_count(out, "tracking_clients", 0);
    info_count(out, "pubsub_clients", server->pubsub.clients);
    info_count(out, "watching_clients", server->watching.clients);
    info_count(out, "clients_in_timeout_table", server->waiting.with_deadline);
    info_count(out, "total_watched_keys", topic_count(server->watching.keys, databases));
    info_count(out, "total_blocking_keys", topic_count(server->waiting.keys, databases));
    info_count(out, "total_blocking_keys_on_nokey", 0);
}

void info_commandstats(struct buffer *out, struct server *server)
{
    for (size_t i = 0; i < server->commands.count; i++) {
        const struct verb *verb = &server->commands.verbs[i];
        const struct command_stats *stats = &verb->stats;

        if (!stats->calls && !stats->rejected)
            continue;
        buffer_printf(out,
                      "cmdstat_%s:calls=%" PRIu64 ",usec=%" PRId64
                      ",usec_per_call=%.2f,rejected_calls=%" PRIu64 ",failed_calls=%" PRIu64 "\r\n",
                      verb->row->name, stats->calls, stats->ns / MICROSECOND,
                      stats->calls ? (double)stats->ns / MICROSECOND / (double)stats->calls : 0,
                      stats->rejected, stats->failed);
    }
}

void info_errorstats(struct buffer *out, struct server *server)
{
    const struct error_count *errors = server->stats.errors;

    for (size_t i = 0; i < ERROR_CODE_LIMIT && errors[i].count; i++)
        buffer_printf(out, "errorstat_%s:count=%" PRIu64 "\r\n", errors[i].code, errors[i].count);
}
