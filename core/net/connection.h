/* A client's socket: reads its requests, has them run, and writes the replies. */
#pragma once

#include "core/net/network.h"

/* Takes over a socket that was just accepted. It may be turned away. */
void connection_open(struct network *network, int fd);

/* Sends `error` if that can be done at once, and closes the socket. */
void connection_refuse(struct network *network, int fd, const char *error);

/* Serves the clients of client_wake(). It may close any, so no turn of the loop may be under way.
 */
void connections_serve_woken(struct network *network);

void connections_close_all(struct network *network);

/* Answers a client while another's script is busy. A watch that is no client's is left alone. */
void connection_serve_aside(struct watch *watch);
