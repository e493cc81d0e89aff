#include "core/watching.h"

#include "core/expiry.h"
#include "core/server.h"

void watching_add(struct server *server, struct client *client, struct bytes name)
{
    struct watches *watches = &client->watches;

    /* A key that has expired already must not seem to change when it is deleted. */
    expiry_find(server, &server->spaces[client->database], name, false);
    if (watches->spoiled)
        return;
    server->watching.clients += !watches->keys.count;
    roster_tie(&server->watching.keys[client->database], name, client, &watches->keys);
}

void watching_end(struct server *server, struct client *client)
{
    server->watching.clients -= client->watches.keys.count > 0;
    ties_clear(&client->watches.keys);
    client->watches.spoiled = false;
}

static bool has_expired(const struct server *server, const struct topic *topic)
{
    struct key key =
        keyspace_find(&server->spaces[topic->roster - server->watching.keys], topic_name(topic));

    return expiry_has_passed(server, key_deadline(&key));
}

bool watching_is_spoiled(struct server *server, struct client *client)
{
    for (const struct tie *tie = LIST_FIRST(&client->watches.keys.list); tie;
         tie = LIST_NEXT(tie, of_client))
        if (has_expired(server, tie->ends.topic))
            return true;
    return client->watches.spoiled;
}

void watching_signal(struct server *server, const struct key *key)
{
    const struct roster *roster = &server->watching.keys[key->space - server->spaces];

    /* Untied, they cost nothing at the next change. */
    for (struct topic *topic; (topic = roster_find(roster, key->name));) {
        struct client *client = TAILQ_FIRST(&topic->ties)->ends.client;

        watching_end(server, client);
        client->watches.spoiled = true;
    }
}

static void spoil_if_present(void *space, void *item)
{
    const struct topic *topic = item;

    if (keyspace_find(space, topic_name(topic)).entry)
        FOR_EACH_TIE(tie, topic)
            tie->ends.client->watches.spoiled = true;
}

void watching_signal_all(struct server *server, size_t database, struct keyspace *space)
{
    roster_each(&server->watching.keys[database], spoil_if_present, space);
}
