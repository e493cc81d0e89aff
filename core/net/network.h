/* Puts a server on the network, and runs it. */
#pragma once

#include "core/net/loop.h"
#include "core/net/parser.h"
#include "core/server.h"

enum {
    LISTENER_LIMIT = 17, /* sixteen addresses and a Unix socket */
    INPUT_SCRATCH_SIZE = 128 * 1024,
    OUTPUT_SCRATCH_SIZE = 256 * 1024,
};

/* A watch that is not a client's. */
struct network_watch {
    struct watch watch;
    struct network *network;
};

struct network {
    struct server *server;
    struct loop loop;
    struct network_watch signals;
    struct network_watch listeners[LISTENER_LIMIT];
    size_t listener_count;
    int spare_fd; /* closed to turn a client away when there are no others left */

    /* Lent to whichever client is being served. */
    char *input_scratch;
    char *output_scratch;
    LIST_HEAD(, connection) withheld; /* those whose replies wait for the log */
    struct arguments arguments;
};

/* Serves on the listening sockets `fds` until SHUTDOWN, SIGTERM or SIGINT, and closes them. False,
 * with the cause logged, if it could not start. */
bool network_serve(struct server *server, const int *fds, size_t count);
