/* A client as commands see it. The socket and the parser are in net/connection.h. */
#pragma once

#include <sys/queue.h>

#include "core/base/alarms.h"
#include "core/reply.h"
#include "core/waiting.h"

/* "[IPv6]:port", or the path of a Unix socket and ":0". */
enum {
    ADDRESS_SIZE = 112
};

enum client_fate {
    CLIENT_OPEN,
    CLIENT_CLOSING, /* runs no more commands, and is closed once its replies are sent */
    CLIENT_DROPPED, /* is closed at once */
};

struct client {
    struct reply reply;
    struct buffer input; /* read but not yet run */
    size_t database;
    enum client_fate fate;
    bool authenticated;
    bool local; /* on loopback or a Unix socket */
    bool woken;
    int64_t active; /* when it last sent or took anything */
    struct wait wait;

    struct alarm alarm;
    TAILQ_ENTRY(client) woken_link;
    uint64_t id;
    int fd;
    struct bytes name; /* a pinned copy, or empty */
    char address[ADDRESS_SIZE];
    TAILQ_ENTRY(client) link;
};

struct clients {
    TAILQ_HEAD(, client) all; /* oldest first */
    size_t count;
    uint64_t last_id;
    TAILQ_HEAD(, client) woken;
    struct alarms alarms;
};

struct server;

/* `client` is zeroed but for what the network knows of it. */
void client_join(struct server *server, struct client *client);
void client_leave(struct server *server, struct client *client);

/* Has the network look at a client other than the one that it is serving, once the turn is over:
 * to send its replies, run its requests or close it. */
void client_wake(struct server *server, struct client *client);
/* The client that was woken first, or NULL. */
struct client *clients_take_woken(struct clients *clients);

/* False, with an error replied, if the name has a space or an odd character. */
bool client_set_name(struct server *server, struct client *client, struct bytes name);

/* The bytes of buffers that all clients own. */
size_t clients_buffer_bytes(const struct clients *clients);
