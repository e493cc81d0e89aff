#include "core/replicate/replicas.h"

#include <inttypes.h>
#include <sys/sendfile.h>
#include <sys/socket.h>

#include "core/base/memory.h"
#include "core/net/socket.h"

/* Without the port, and the brackets of IPv6. */
static struct bytes host_of(const char *address)
{
    const char *colon = strrchr(address, ':');
    size_t brackets = *address == '[';

    return (struct bytes){address + brackets, colon ? (size_t)(colon - address) - 2 * brackets : 0};
}

struct replica *replica_of(struct server *server, struct client *client)
{
    if (!client->replica) {
        client->replica = memory_zeroed(server->heap, sizeof *client->replica);
        *client->replica = (struct replica){
            .client = client,
            .host = memory_copy(server->heap, host_of(client->origin.address)),
            .preface.heap = server->heap,
            .snapshot = -1,
        };
    }
    return client->replica;
}

static void close_snapshot(struct server *server, struct replica *replica)
{
    if (replica->snapshot >= 0)
        janitor_close(&server->janitor, replica->snapshot);
    replica->snapshot = -1;
}

void replica_leave(struct server *server, struct client *client)
{
    struct replica *replica = client->replica;

    if (!replica)
        return;
    if (replica->phase != REPLICA_GREETING) {
        log_write(&server->log, LOG_NOTICE, "Replica %s has gone", client->origin.address);
        TAILQ_REMOVE(&server->replication.replicas, replica, link);
        server->replication.replica_count--;
        replication_hurry(server);
    }
    close_snapshot(server, replica);
    buffer_free(&replica->preface);
    memory_free_copy(server->heap, replica->host);
    heap_free_pinned(server->heap, replica, sizeof *replica);
    client->replica = NULL;
}

static void go_on_from(struct server *server, struct replica *replica, int64_t offset)
{
    const struct history *history = &server->replication.history;

    buffer_printf(&replica->preface, "+CONTINUE%s%s\r\n", replica->takes_new_id ? " " : "",
                  replica->takes_new_id ? history->id : "");
    replica->phase = REPLICA_ONLINE;
    replica->offset = offset;
    server->stats.replication.partial_syncs++;
    log_write(&server->log, LOG_NOTICE, "Replica %s continues, %" PRId64 " bytes behind",
              replica->client->origin.address, history->end - offset);
}

void replica_attach(struct server *server, struct replica *replica, struct bytes id, int64_t offset)
{
    struct replication *replication = &server->replication;

    replica->client->modes |= CLIENT_REPLICA | CLIENT_MUTED;
    replica->acked_at = server->now;
    TAILQ_INSERT_TAIL(&replication->replicas, replica, link);
    if (!replication->replica_count++)
        replication->pinged = server->now;
    if (history_continues(&replication->history, id, offset)) {
        go_on_from(server, replica, offset);
        return;
    }
    replica->phase = REPLICA_QUEUED;
    server->stats.replication.full_syncs++;
    server->stats.replication.partial_refusals += !bytes_is(id, "?");
    log_write(&server->log, LOG_NOTICE, "Replica %s needs a full sync",
              replica->client->origin.address);
    replication_hurry(server);
}

/* ---- Output ---- */

static bool reads_history(const struct replica *replica)
{
    return replica->phase >= REPLICA_FORKED && !replica->wants_snapshot_only &&
           replica->client->fate == CLIENT_OPEN;
}

size_t replica_lag(const struct server *server, const struct replica *replica)
{
    return reads_history(replica) ? (size_t)(server->replication.history.end - replica->offset) : 0;
}

bool replica_has_output(const struct server *server, const struct replica *replica)
{
    return buffer_length(&replica->preface) || replica->phase == REPLICA_RECEIVING ||
           (replica->phase == REPLICA_ONLINE && replica_lag(server, replica));
}

static ssize_t send_snapshot(struct server *server, struct replica *replica, size_t limit)
{
    struct client *client = replica->client;
    ssize_t count = sendfile(client->origin.fd, replica->snapshot, &replica->snapshot_sent, limit);

    if (count > 0)
        client->active = server->now;
    if (replica->snapshot_sent == replica->snapshot_size) {
        close_snapshot(server, replica);
        replica->phase = REPLICA_ONLINE;
        replica->acked_at = server->now;
        if (replica->wants_snapshot_only)
            client->fate = CLIENT_CLOSING;
        log_write(&server->log, LOG_NOTICE, "Replica %s has been sent its snapshot",
                  client->origin.address);
    }
    return count;
}

static ssize_t send_some(struct server *server, struct replica *replica, size_t limit)
{
    bool prefaced = buffer_length(&replica->preface);

    if (!prefaced && replica->phase == REPLICA_RECEIVING)
        return send_snapshot(server, replica, limit);

    struct bytes next = prefaced ? buffer_bytes(&replica->preface)
                                 : history_read(&server->replication.history, replica->offset);
    ssize_t count = send(replica->client->origin.fd, next.data, next.len, MSG_NOSIGNAL);
    if (count > 0 && prefaced)
        buffer_consume(&replica->preface, (size_t)count);
    else if (count > 0)
        replica->offset += count;
    return count;
}

bool replica_transmit(struct server *server, struct replica *replica, size_t limit)
{
    for (size_t sent = 0; sent < limit && replica_has_output(server, replica);) {
        ssize_t count = send_some(server, replica, limit - sent);

        if (count <= 0)
            return count < 0 && socket_would_block();
        sent += (size_t)count;
        server->stats.writes++;
        server->stats.bytes_out += (size_t)count;
        server->stats.replication.bytes_out += (size_t)count;
    }
    return true;
}

/* ---- All of them ---- */

void replicas_wake(struct server *server)
{
    FOR_EACH_REPLICA(replica, server)
        client_wake(server, replica->client);
}

void replicas_drop_all(struct server *server)
{
    FOR_EACH_REPLICA(replica, server)
        client_drop(server, replica->client);
}

int64_t replicas_first_needed(const struct server *server)
{
    int64_t first = INT64_MAX;

    FOR_EACH_REPLICA(replica, server)
        if (reads_history(replica))
            first = earlier(first, replica->offset);
    return first;
}

static bool is_online(const struct replica *replica)
{
    return replica->phase == REPLICA_ONLINE && reads_history(replica) && !replica->is_plain;
}

int64_t replicas_count_online(const struct server *server)
{
    int64_t count = 0;

    FOR_EACH_REPLICA(replica, server)
        count += is_online(replica);
    return count;
}

int64_t replicas_count_at(const struct server *server, int64_t offset)
{
    int64_t count = 0;

    FOR_EACH_REPLICA(replica, server)
        count += is_online(replica) && replica->has_acked && replica->acked >= offset;
    return count;
}

int64_t replicas_count_synced(const struct server *server, int64_t offset)
{
    int64_t count = 0;

    FOR_EACH_REPLICA(replica, server)
        count += is_online(replica) && replica->has_log && replica->synced >= offset;
    return count;
}

int64_t replicas_count_good(const struct server *server)
{
    int64_t count = 0;

    FOR_EACH_REPLICA(replica, server)
        count += is_online(replica) &&
                 (server->now - replica->acked_at) / SECOND <= server->config.replication.max_lag;
    return count;
}

/* A replica sends blank lines while it loads, and those count as activity. */
static bool is_silent(const struct server *server, const struct replica *replica)
{
    return (replica->phase == REPLICA_RECEIVING || is_online(replica)) &&
           server->now - replica->client->active > server->config.replication.timeout * SECOND;
}

void replicas_beat(struct server *server)
{
    FOR_EACH_REPLICA(replica, server) {
        if (replica->phase < REPLICA_RECEIVING) {
            buffer_append(&replica->preface, "\n", 1);
            client_wake(server, replica->client);
        } else if (is_silent(server, replica)) {
            log_write(&server->log, LOG_WARNING, "Closing replica %s: silent for repl-timeout",
                      replica->client->origin.address);
            client_drop(server, replica->client);
        }
    }
}
