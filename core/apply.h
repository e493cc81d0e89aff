/* Runs a stream of commands that a log or a primary holds, as a client without a socket.
 *
 * Their effects have been decided already, so while one runs nothing expires, is evicted, blocks or
 * is refused for memory or for want of a password, and a deadline in the past is stored like any
 * other. Replies are dropped. An error means that the data has parted from the stream's, and the
 * caller must not go on. Effects are propagated as usual, to whichever outlets are open. */
#pragma once

#include "core/client.h"
#include "core/net/parser.h"

struct applier {
    struct server *server;
    struct client client; /* on no list; its `database` is the caller's to read and set */
    struct parse_progress progress;
    struct arguments arguments;
    char error[512]; /* safe to log */
};

/* `name` stands for the client's address in MONITOR and SLOWLOG, and must outlast the applier. */
void applier_init(struct applier *applier, struct server *server, const char *name);
/* Drops a transaction that has not ended. */
void applier_free(struct applier *applier);

/* Parses the command that `input` starts with, which is not empty, and sets `*length` to its size.
 * A blank line gives a request with no arguments. The request points into `input`, and lasts until
 * the next call. After PARSE_PARTIAL, call again with the same bytes and more. */
enum parse_result apply_parse(struct applier *applier, struct bytes input, struct request *request,
                              size_t *length);

/* False, with `error` set, if the command is unknown, has no place in a stream, or failed. It runs
 * at the time that the server last read. */
bool apply_request(struct applier *applier, const struct request *request);

/* Whether commands are queued, and have yet to take effect. */
static inline bool applier_in_transaction(const struct applier *applier)
{
    return applier->client.modes & CLIENT_IN_MULTI;
}
