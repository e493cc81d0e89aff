/* Opens, tunes and describes sockets. */
#pragma once

#include <errno.h>

#include "core/base/log.h"
#include "core/client.h"
#include "core/config/config.h"

/* Opens the sockets that `config` asks for, `limit` at most, and returns how many. 0, with the
 * cause logged, if one could not be opened or none was asked for. */
size_t socket_listen_all(const struct config *config, const struct log *log, int *fds,
                         size_t limit);

/* After a read or write has failed: whether it may just be tried again. */
static inline bool socket_would_block(void)
{
    return errno == EAGAIN || errno == EINTR;
}

void socket_tune(int fd, int keepalive_seconds);

/* "[IPv6]:port", or the path of a Unix socket and ":0". */
enum {
    ADDRESS_SIZE = 112
};

/* The result points to the two addresses, which it writes. */
struct origin socket_describe(int fd, char peer[static ADDRESS_SIZE],
                              char own[static ADDRESS_SIZE]);
