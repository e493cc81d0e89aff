#include "core/limits.h"

#include "core/commands/blocking.h"
#include "core/commands/dispatch.h"
#include "core/replicate/replicas.h"

enum {
    /* No limit applies to this much output, so that a small one leaves a way to raise it. */
    FREE_OUTPUT_BYTES = 16 * 1024,
    /* Idle clients are closed in groups, so that their alarms do not keep the server awake. */
    IDLE_GRAIN = 100 * MILLISECOND,
};

static const struct output_limit *output_limit(const struct server *server,
                                               const struct client *client)
{
    return &server->config.output_limits[client_class(client)];
}

size_t limits_output_bytes(const struct server *server, const struct client *client)
{
    return buffer_length(&client->reply.buffer) +
           (client->replica ? replica_lag(server, client->replica) : 0);
}

/* A replica that is within the backlog takes no memory of its own. */
static bool is_free(const struct server *server, const struct client *client, size_t output)
{
    return output <= FREE_OUTPUT_BYTES ||
           (client->modes & CLIENT_REPLICA &&
            output <= (size_t)server->config.replication.backlog_size);
}

static bool reaches(const struct server *server, const struct client *client, int64_t limit)
{
    if (!limit)
        return false;

    size_t output = limits_output_bytes(server, client);
    return output >= (size_t)limit && !is_free(server, client, output);
}

static void drop(struct server *server, struct client *client, enum log_level level,
                 const char *why)
{
    log_write(&server->log, level, "Closing %s: %s", client->origin.address, why);
    client_drop(server, client);
}

static void drop_for_output(struct server *server, struct client *client)
{
    server->stats.output_limit_disconnections++;
    drop(server, client, LOG_WARNING, "over client-output-buffer-limit");
}

void limits_check_output(struct server *server, struct client *client)
{
    size_t output = buffer_length(&client->reply.buffer);

    peak_note(&server->stats.output_peak, output);
    if (reaches(server, client, output_limit(server, client)->hard) ||
        (output > HOLD_BYTES && dispatch_needs_password(server, client)))
        drop_for_output(server, client);
}

static int64_t wait_deadline(const struct client *client)
{
    return client->wait.command ? client->wait.deadline : NEVER;
}

static int64_t backlog_deadline(const struct server *server, const struct client *client)
{
    if (client->backlogged_from == NEVER)
        return NEVER;
    return client->backlogged_from + output_limit(server, client)->soft_seconds * SECOND;
}

/* A client that waits for the server is not idle. */
static int64_t idle_deadline(const struct server *server, const struct client *client)
{
    if (!server->config.timeout || client->wait.command ||
        client->modes & (CLIENT_SUBSCRIBED | CLIENT_MONITOR | CLIENT_REPLICA | CLIENT_APPLIES) ||
        (buffer_length(&client->input) && client->owed_turn))
        return NEVER;
    return (client->active / IDLE_GRAIN + 1) * IDLE_GRAIN + server->config.timeout * SECOND;
}

static void note_backlog(const struct server *server, struct client *client)
{
    if (!reaches(server, client, output_limit(server, client)->soft))
        client->backlogged_from = NEVER;
    else if (client->backlogged_from == NEVER)
        client->backlogged_from = server->now;
}

static void set_alarm(struct server *server, struct client *client)
{
    note_backlog(server, client);

    int64_t due = earlier(wait_deadline(client),
                          earlier(backlog_deadline(server, client), idle_deadline(server, client)));
    if (due < alarm_due(&client->alarm))
        alarms_set(&server->clients.alarms, &client->alarm, due);
}

void limits_review(struct server *server, struct client *client)
{
    if (client->fate == CLIENT_DROPPED)
        return;
    if (!buffer_length(&client->reply.buffer))
        client->largest_reply = 0;
    peak_note(&server->stats.input_peak, limits_input_bytes(client));
    if (!limits_input_fits(server, client)) {
        server->stats.query_limit_disconnections++;
        drop(server, client, LOG_WARNING, "over client-query-buffer-limit");
    } else if (client->input.failed || client->reply.buffer.failed) {
        drop(server, client, LOG_WARNING, "no memory for its buffers");
    } else {
        set_alarm(server, client);
    }
}

void limits_configure(struct server *server)
{
    FOR_EACH_CLIENT(client, &server->clients)
        set_alarm(server, client);
}

/* All but the last wake the client, which sets its alarm again. */
static void ring(struct server *server, struct client *client)
{
    if (backlog_deadline(server, client) <= server->now)
        drop_for_output(server, client);
    else if (idle_deadline(server, client) <= server->now)
        drop(server, client, LOG_VERBOSE, "idle for longer than timeout");
    else if (wait_deadline(client) <= server->now)
        blocking_give_up(server, client, NULL);
    else
        set_alarm(server, client);
}

void limits_run_alarms(struct server *server)
{
    struct alarms *alarms = &server->clients.alarms;

    while (alarms_next_due(alarms) <= server->now) {
        struct alarm *alarm = alarms_first(alarms);
        struct client *client = (struct client *)((char *)alarm - offsetof(struct client, alarm));

        alarms_set(alarms, alarm, NEVER);
        note_backlog(server, client);
        if (client->fate != CLIENT_DROPPED)
            ring(server, client);
    }
}
