/* A blocking RESP2 connection to a server, for one thread at a time.
 *
 * The address's timeout bounds each exchange as a whole: from sending what was queued to the last
 * byte of the last reply. A link that timed out, was closed or read something other than RESP is
 * broken for good, and every later call repeats why. An error reply does not break it. The link
 * owns each reply, which lasts until the next one is read. */
#pragma once

#include <hiredis/hiredis.h>

#include "doctor/collect/address.h"

enum {
    LINK_PRIVATE_TIMEOUT_SECONDS = 120
};

struct link;

/* Connects, logs in, and checks that the other end speaks RESP. A server that is loading or busy
 * gets a link. The error names the address. */
struct link *link_open(const struct address *address, struct error *error);
/* To a server that we started: sends nothing, waits long, and takes replies of any size. */
struct link *link_open_private(const char *socket_path, struct error *error);
void link_close(struct link *link); /* accepts NULL */

/* Runs one command, when no replies are awaited. `lengths` may be NULL if the words are C strings.
 * An error reply is a failure, which link_broken() tells from the other kind. */
const redisReply *link_command(struct link *link, int count, const char **words,
                               const size_t *lengths, struct error *error);

/* Pipelining. Queued commands are sent by link_flush(), or by the next link_read(). That returns
 * error replies like any other, and NULL only if the link is broken. */
void link_queue(struct link *link, int count, const char **words, const size_t *lengths);
void link_flush(struct link *link);
const redisReply *link_read(struct link *link, struct error *error);

/* The same for C strings: link_ask(link, error, "MEMORY", "STATS"). */
#define LINK_WORDS(...)                                                                            \
    (int)(sizeof(const char *[]){__VA_ARGS__} / sizeof(char *)), (const char *[]){__VA_ARGS__}, NULL
#define link_ask(link, error, ...) link_command(link, LINK_WORDS(__VA_ARGS__), error)
#define link_tell(link, ...) link_queue(link, LINK_WORDS(__VA_ARGS__))

bool link_broken(const struct link *link);
/* The text of the last reply if that was an error ("NOPERM ..."), or else NULL. */
const char *link_refusal(const struct link *link);
/* What an error reply means for a user: "the server is still loading its data (LOADING)". Returns
 * false. */
bool link_explain(const char *refusal, struct error *error);

const struct address *link_address(const struct link *link);
/* For a caller that speaks the protocol itself, or asks who the peer is. It is non-blocking, and
 * the link still owns it. */
int link_descriptor(const struct link *link);
struct transport *link_transport(struct link *link);
