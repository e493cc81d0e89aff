#include "core/client.h"

#include "core/base/memory.h"
#include "core/commands/monitor.h"
#include "core/limits.h"
#include "core/replicate/replicas.h"

void clients_init(struct clients *clients, struct heap *heap)
{
    *clients = (struct clients){.alarms.heap = heap, .deferred.buffer.heap = heap};
    TAILQ_INIT(&clients->all);
    TAILQ_INIT(&clients->woken);
}

void client_join(struct server *server, struct client *client, const struct origin *origin)
{
    client->id = ++server->clients.last_id;
    client->origin = *origin;
    client->origin.address = memory_copy(server->heap, bytes_of(origin->address)).data;
    client->origin.server_address =
        memory_copy(server->heap, bytes_of(origin->server_address)).data;
    client->input.heap = client->reply.buffer.heap = server->heap;
    client->authenticated = !server->config.requirepass.len;
    client->joined = client->active = server->now;
    client->backlogged_from = NEVER;
    TAILQ_INSERT_TAIL(&server->clients.all, client, link);
    server->clients.count++;
    server->stats.connections++;
    limits_review(server, client);
}

void client_reset(struct server *server, struct client *client)
{
    transaction_end(server, client);
    pubsub_leave_all(server, client);
    monitor_stop(client);
    client_set_name(client, bytes_of(""));
    client->modes &= CLIENT_HAS_DEFERRED | CLIENT_UNCONFIRMED;
    client->database = 0;
    client->reply.resp3 = false;
    client->authenticated = !server->config.requirepass.len;
}

void client_leave(struct server *server, struct client *client)
{
    client_reset(server, client);
    waiting_end(server, client);
    replica_leave(server, client);
    alarms_set(&server->clients.alarms, &client->alarm, NEVER);
    if (client->woken)
        TAILQ_REMOVE(&server->clients.woken, client, woken_link);
    TAILQ_REMOVE(&server->clients.all, client, link);
    server->clients.count--;
    buffer_free(&client->input);
    buffer_free(&client->reply.buffer);
    memory_free_copy(server->heap, client->library_name);
    memory_free_copy(server->heap, client->library_version);
    memory_free_copy(server->heap, bytes_of(client->origin.address));
    memory_free_copy(server->heap, bytes_of(client->origin.server_address));
}

void client_wake(struct server *server, struct client *client)
{
    if (!client->woken)
        TAILQ_INSERT_TAIL(&server->clients.woken, client, woken_link);
    client->woken = true;
}

struct client *clients_take_woken(struct clients *clients)
{
    struct client *client = TAILQ_FIRST(&clients->woken);

    if (client) {
        TAILQ_REMOVE(&clients->woken, client, woken_link);
        client->woken = false;
    }
    return client;
}

void client_drop(struct server *server, struct client *client)
{
    client->fate = CLIENT_DROPPED;
    buffer_free(&client->reply.buffer);
    client->reply.buffer.failed = true;
    client_wake(server, client);
}

void client_cut_off(struct server *server, struct client *client)
{
    client->cut_off = true;
    client_wake(server, client);
}

struct reply *client_begin_push(struct server *server, struct client *client)
{
    server->clients.push_mark = reply_mark(&client->reply);
    if (client != server->clients.running)
        return &client->reply;
    client->modes |= CLIENT_HAS_DEFERRED;
    server->clients.deferred.resp3 = client->reply.resp3;
    return &server->clients.deferred;
}

void client_end_push(struct server *server, struct client *client)
{
    if (client != server->clients.running) {
        client_note_reply(client, server->clients.push_mark);
        limits_check_output(server, client);
        client_wake(server, client);
    }
}

static void add_deferred(struct client *client, struct buffer *deferred)
{
    buffer_append(&client->reply.buffer, buffer_bytes(deferred).data, buffer_length(deferred));
    client->reply.buffer.failed |= deferred->failed;
    client->modes &= ~(unsigned)CLIENT_HAS_DEFERRED;
    deferred->failed = false;
    buffer_free(deferred);
}

void client_end_reply(struct server *server, struct client *client, size_t mark)
{
    if (client->modes & CLIENT_SILENT)
        buffer_truncate(&client->reply.buffer, mark);
    if (client->modes & CLIENT_UNCONFIRMED && reply_mark(&client->reply) > mark &&
        !client->unconfirmed.count++)
        client->unconfirmed.mark = mark;
    if (client->modes & CLIENT_HAS_DEFERRED)
        add_deferred(client, &server->clients.deferred.buffer);
    /* The reply of a blocked command is yet to come. */
    if (!client->wait.command)
        client->modes &= ~(unsigned)CLIENT_SKIPS_THIS;
    if (client->modes & CLIENT_SKIPS_NEXT)
        client->modes ^= CLIENT_SKIPS_NEXT | CLIENT_SKIPS_THIS;
}

bool client_set_label(struct client *client, struct bytes *label, struct bytes what,
                      struct bytes text)
{
    struct heap *heap = client->input.heap;

    for (size_t i = 0; i < text.len; i++) {
        if (text.data[i] < '!' || text.data[i] > '~') {
            reply_error(&client->reply,
                        "ERR %.*s cannot contain spaces, newlines or special characters.",
                        BYTES_SHOWN(what));
            return false;
        }
    }
    memory_free_copy(heap, *label);
    *label = text.len ? memory_copy(heap, text) : (struct bytes){0};
    return true;
}

bool client_set_name(struct client *client, struct bytes name)
{
    return client_set_label(client, &client->name, bytes_of("Client names"), name);
}

size_t client_buffer_bytes(const struct client *client)
{
    return buffer_footprint(&client->input) + buffer_footprint(&client->reply.buffer) +
           client->transaction.bytes;
}

size_t clients_buffer_bytes(const struct clients *clients)
{
    size_t bytes = 0;

    FOR_EACH_CLIENT(client, clients)
        bytes += client_buffer_bytes(client);
    return bytes;
}
