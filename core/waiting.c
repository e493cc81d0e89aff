#include "core/waiting.h"

#include "core/server.h"

void waiting_init(struct server *server)
{
    server->waiting.keys = rosters_create(&server->store, (size_t)server->config.databases);
    STAILQ_INIT(&server->waiting.ready);
    for (size_t i = 0; i < WAIT_REASONS; i++)
        TAILQ_INIT(&server->waiting.blocked[i]);
}

static void enqueue(void *context, void *item)
{
    struct waiting *waiting = context;
    struct topic *topic = item;

    if (topic->queued)
        return;
    topic->queued = true;
    topic_hold(topic);
    STAILQ_INSERT_TAIL(&waiting->ready, topic, queue);
}

void waiting_signal(struct server *server, const struct key *key)
{
    /* No command waits for a string. */
    if (!key->entry || value_type(key->entry) == TYPE_STRING)
        return;

    struct waiting *waiting = &server->waiting;
    struct topic *topic = roster_find(&waiting->keys[key->space - server->spaces], key->name);
    if (topic)
        enqueue(waiting, topic);
}

void waiting_signal_all(struct server *server, size_t database)
{
    roster_each(&server->waiting.keys[database], enqueue, &server->waiting);
}

struct topic *waiting_take_ready(struct waiting *waiting)
{
    struct topic *topic = STAILQ_FIRST(&waiting->ready);

    if (topic) {
        STAILQ_REMOVE_HEAD(&waiting->ready, queue);
        topic->queued = false;
    }
    return topic;
}

struct saved_request *waiting_take_command(struct server *server, struct client *client)
{
    struct saved_request *command = client->wait.command;

    ties_clear(&client->wait.keys);
    TAILQ_REMOVE(&server->waiting.blocked[client->wait.reason], client, wait.link);
    client->wait.command = NULL;
    server->waiting.clients--;
    server->waiting.with_deadline -= client->wait.deadline != NEVER;
    return command;
}

void waiting_end(struct server *server, struct client *client)
{
    if (client->wait.command)
        request_free(server->heap, waiting_take_command(server, client));
}
