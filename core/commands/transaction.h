/* The commands that a client has queued since MULTI. */
#pragma once

#include "core/request.h"

struct transaction {
    STAILQ_HEAD(, saved_request) queue; /* valid only after MULTI */
    size_t count;
    size_t bytes;
    size_t largest; /* of those, the most that one command takes */
    unsigned flags; /* of all its commands */
    bool refused;   /* one could not be queued, so EXEC will run none */
};

struct call;
struct client;
struct server;

/* Replies QUEUED, or false with an error. */
bool transaction_queue(struct call *call);

/* Forgets the client's transaction, if it has one, and its watched keys. */
void transaction_end(struct server *server, struct client *client);
