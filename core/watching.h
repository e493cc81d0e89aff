/* WATCH: which clients' transactions are spoiled if a key changes. */
#pragma once

#include "core/roster.h"
#include "core/store/keyspace.h"

/* One client's. */
struct watches {
    struct ties keys;
    bool spoiled;
};

struct watching {
    size_t clients;
    struct roster *keys; /* one for each database */
};

struct server;

/* The key is in the client's database. */
void watching_add(struct server *server, struct client *client, struct bytes name);
void watching_end(struct server *server, struct client *client);

/* Whether a key that the client watches has changed, or has expired by now. */
bool watching_is_spoiled(struct server *server, struct client *client);

void watching_signal(struct server *server, const struct key *key);
/* Before the contents of `space` leave `database` or enter it. */
void watching_signal_all(struct server *server, size_t database, struct keyspace *space);
