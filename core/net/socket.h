/* Opens, tunes and describes sockets. */
#pragma once

#include "core/base/log.h"
#include "core/config/config.h"

/* Opens the sockets that `config` asks for, `limit` at most, and returns how many. 0, with the
 * cause logged, if one could not be opened or none was asked for. */
size_t socket_listen_all(const struct config *config, const struct log *log, int *fds,
                         size_t limit);

void socket_tune(int fd, int keepalive_seconds);

/* Writes the address of the other end, and returns whether that is on this machine. */
bool socket_describe_peer(int fd, char *text, size_t size);
