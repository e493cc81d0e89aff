#include "core/pubsub.h"

#include "core/base/glob.h"
#include "core/server.h"

static void update_mode(struct server *server, struct client *client)
{
    bool was_subscribed = client->modes & CLIENT_SUBSCRIBED;
    bool subscribed = false;

    for (size_t kind = 0; kind < CHANNEL_KINDS; kind++)
        subscribed |= client->subscriptions[kind].count > 0;
    if (subscribed != was_subscribed) {
        client->modes ^= CLIENT_SUBSCRIBED;
        server->pubsub.clients += subscribed;
        server->pubsub.clients -= was_subscribed;
    }
}

void pubsub_join(struct server *server, struct client *client, enum channel_kind kind,
                 struct bytes name)
{
    roster_tie(&server->pubsub.channels[kind], name, client, &client->subscriptions[kind]);
    update_mode(server, client);
}

void pubsub_leave(struct server *server, struct client *client, enum channel_kind kind,
                  struct bytes name)
{
    struct tie *tie = roster_find_tie(&server->pubsub.channels[kind], name, client);

    if (tie)
        ties_remove(&client->subscriptions[kind], tie);
    update_mode(server, client);
}

void pubsub_leave_all(struct server *server, struct client *client)
{
    for (size_t kind = 0; kind < CHANNEL_KINDS; kind++)
        ties_clear(&client->subscriptions[kind]);
    update_mode(server, client);
}

struct publication {
    struct server *server;
    struct bytes channel;
    struct bytes message;
    size_t deliveries;
};

static void deliver(struct publication *publication, enum channel_kind kind,
                    const struct topic *topic)
{
    static const char *const titles[CHANNEL_KINDS] = {"message", "pmessage", "smessage"};

    FOR_EACH_TIE(tie, topic) {
        struct client *client = tie->ends.client;

        if (client->fate != CLIENT_OPEN)
            continue;

        struct reply *push = client_begin_push(publication->server, client);
        reply_open(push, REPLY_PUSH, kind == CHANNEL_PATTERN ? 4 : 3);
        reply_text(push, titles[kind]);
        if (kind == CHANNEL_PATTERN)
            reply_bulk(push, topic_name(topic));
        reply_bulk(push, publication->channel);
        reply_bulk(push, publication->message);
        client_end_push(publication->server, client);
        publication->deliveries++;
    }
}

static void deliver_if_matching(void *context, void *pattern)
{
    struct publication *publication = context;

    if (glob_match(topic_name(pattern), publication->channel))
        deliver(publication, CHANNEL_PATTERN, pattern);
}

size_t pubsub_publish(struct server *server, enum channel_kind kind, struct bytes channel,
                      struct bytes message)
{
    struct publication publication = {server, channel, message, 0};
    const struct topic *topic = roster_find(&server->pubsub.channels[kind], channel);

    if (topic)
        deliver(&publication, kind, topic);
    if (kind == CHANNEL_PLAIN)
        roster_each(&server->pubsub.channels[CHANNEL_PATTERN], deliver_if_matching, &publication);
    return publication.deliveries;
}
