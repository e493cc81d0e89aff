/* A blocking RESP2 connection to a server. */
#pragma once

#include <hiredis/hiredis.h>

#include "doctor/error.h"

/* A server that says nothing for this long is given up on. */
enum {
    LINK_TIMEOUT_SECONDS = 120
};

struct link;

struct link *link_open(const char *socket_path, struct error *error);
void link_close(struct link *link); /* accepts NULL */

/*
 * Runs one command; `lengths` may be NULL if the words are C strings. An error reply is a
 * failure. The link owns the reply, which lasts until its next command.
 */
const redisReply *link_command(struct link *link, int count, const char **words,
                               const size_t *lengths, struct error *error);

/* For a caller that speaks the protocol itself. The link still owns the descriptor. */
int link_descriptor(const struct link *link);
