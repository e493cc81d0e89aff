#include "core/client.h"

#include "core/base/memory.h"
#include "core/server.h"

void client_join(struct server *server, struct client *client)
{
    client->id = ++server->clients.last_id;
    client->input.heap = client->reply.buffer.heap = server->heap;
    client->authenticated = !server->config.requirepass.len;
    TAILQ_INSERT_TAIL(&server->clients.all, client, link);
    server->clients.count++;
    server->stats.connections++;
}

void client_leave(struct server *server, struct client *client)
{
    waiting_end(server, client);
    alarms_set(&server->clients.alarms, &client->alarm, NEVER);
    if (client->woken)
        TAILQ_REMOVE(&server->clients.woken, client, woken_link);
    TAILQ_REMOVE(&server->clients.all, client, link);
    server->clients.count--;
    buffer_free(&client->input);
    buffer_free(&client->reply.buffer);
    memory_free_copy(server->heap, client->name);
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

bool client_set_name(struct server *server, struct client *client, struct bytes name)
{
    for (size_t i = 0; i < name.len; i++) {
        if (name.data[i] < '!' || name.data[i] > '~') {
            reply_error(&client->reply,
                        "ERR Client names cannot contain spaces, newlines or special characters.");
            return false;
        }
    }
    memory_free_copy(server->heap, client->name);
    client->name = name.len ? memory_copy(server->heap, name) : (struct bytes){0};
    return true;
}

size_t clients_buffer_bytes(const struct clients *clients)
{
    size_t bytes = 0;

    for (struct client *client = TAILQ_FIRST(&clients->all); client;
         client = TAILQ_NEXT(client, link))
        bytes += buffer_footprint(&client->input) + buffer_footprint(&client->reply.buffer);
    return bytes;
}
