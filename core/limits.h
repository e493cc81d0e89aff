/* How much memory a client may take, and how long.
 *
 * Each client has one alarm, set no later than the first time at which it could reach a limit: the
 * end of its wait for a key, of its idle time, or of its time over the soft output limit. Activity
 * does not move the alarm; one that rings too early is just set again. So nothing scans the
 * clients, and a request costs no work on the heap of alarms. */
#pragma once

#include "core/server.h"

enum {
    HOLD_BYTES = 1 << 20
};

static inline size_t limits_input_bytes(const struct client *client)
{
    return buffer_length(&client->input) + client->transaction.bytes;
}

static inline bool limits_input_fits(const struct server *server, const struct client *client)
{
    return limits_input_bytes(client) <= (size_t)server->config.client_query_buffer_limit;
}

/* A client that does not read its replies is held back while they exceed both 1 MB and its own
 * pending input. Many clients write a whole pipeline before they read, so the input decides too.
 * The hold gives way before it would take a client over the query buffer limit. */
static inline bool limits_hold(const struct server *server, const struct client *client)
{
    size_t output = buffer_length(&client->reply.buffer);

    return output > HOLD_BYTES && output > buffer_length(&client->input) &&
           limits_input_fits(server, client);
}

/* With the part of the replication stream that it has yet to be sent. */
size_t limits_output_bytes(const struct server *server, const struct client *client);

/* Drops the client if its output is over the hard limit. Follows whatever adds to the output. */
void limits_check_output(struct server *server, struct client *client);

/* Checks all limits and sets the alarm. Follows each turn that the network gives the client. */
void limits_review(struct server *server, struct client *client);

/* Sets every client's alarm after a change of the settings. */
void limits_configure(struct server *server);

/* Deals with the clients whose alarms are due. No command may be under way. */
void limits_run_alarms(struct server *server);
