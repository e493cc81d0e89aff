/* Servers in replication, each with a client. */
#pragma once

#include "tests/support/client.h"

struct node {
    struct server *server;
    struct client *client;
};

/* A peer starts its syncs without the usual delay. */
struct node node_start(enum server_kind kind, const char *const options[]);

/* Sends REPLICAOF. The second also waits for the link. */
void node_point_at(struct node replica, int port);
void node_follow(struct node replica, struct node primary);

bool node_says(struct node node, const char *field, const char *value);
void node_await_link(struct node replica);
/* Waits until the replica has all that the primary has now. */
void node_catch_up(struct node replica, struct node primary);

void assert_same_data(struct node a, struct node b);
