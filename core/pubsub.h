/* Who listens to which channels, and the delivery of messages. */
#pragma once

#include "core/roster.h"

/* Shard channels are a second set of names, which patterns do not match. */
enum channel_kind {
    CHANNEL_PLAIN,
    CHANNEL_PATTERN,
    CHANNEL_SHARD,
    CHANNEL_KINDS,
};

struct pubsub {
    size_t clients;
    struct roster *channels; /* one for each kind */
};

struct server;

void pubsub_join(struct server *server, struct client *client, enum channel_kind kind,
                 struct bytes name);
/* The client need not be subscribed to it. */
void pubsub_leave(struct server *server, struct client *client, enum channel_kind kind,
                  struct bytes name);
void pubsub_leave_all(struct server *server, struct client *client);

/* Returns the number of deliveries. `kind` is not CHANNEL_PATTERN. */
size_t pubsub_publish(struct server *server, enum channel_kind kind, struct bytes channel,
                      struct bytes message);
