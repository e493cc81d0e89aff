/*
 * A blocking client that speaks RESP2, RESP3 and raw bytes.
 *
 * A command is one line of words (word.h), formatted as by printf. A reply belongs to its client
 * and lasts until that client's next read. A reply that is malformed or never comes fails the test.
 */
#pragma once

#include "tests/support/reply.h"
#include "tests/support/server.h"

struct client;

enum transport {
    OVER_IPV4,
    OVER_IPV6,
    OVER_UNIX_SOCKET
};

struct client *client_connect(const struct server *server); /* over IPv4 */

/* Returns NULL if nothing listens there. */
struct client *client_try_connect(const struct server *server, enum transport transport);

/* Closes the connection before the test ends. */
void client_close(struct client *client);

/* Sends end-of-file, and can still read. */
void client_hang_up(struct client *client);

/* Returns false if the server closed the connection first. */
bool client_write(struct client *client, const void *bytes, size_t length);

/* The bytes that would be sent, for the caller to free. Returns their number. */
size_t client_encode(const char *command, char **request);

void client_send(struct client *client, const char *format, ...) PRINTF_LIKE(2);
struct reply *client_read(struct client *client);

/* Sends, then reads. */
struct reply *client_call(struct client *client, const char *format, ...) PRINTF_LIKE(2);

/* Pipelines `COMMAND key:N REST` for every `step`th N below `count`, and ignores the replies. */
void client_for_keys(struct client *client, int count, int step, const char *command,
                     const char *rest);

/* Waits for the server's next move: true if it closes the connection, false if it sends more. */
bool client_is_closed(struct client *client);

/* A field of INFO EVERYTHING, which must be there. The text lasts as long as a reply. */
const char *info_text(struct client *client, const char *field);
long long info_integer(struct client *client, const char *field);

/* Checks a reply against a pattern (pattern.h): assert_reply(client, "GET k", "nil"). */
#define assert_reply(client, command, pattern)                                                     \
    check_reply(client_call(client, "%s", command), pattern, __FILE__, __LINE__)
#define assert_next_reply(client, pattern)                                                         \
    check_reply(client_read(client), pattern, __FILE__, __LINE__)

void check_reply(const struct reply *reply, const char *pattern, const char *file, int line);
