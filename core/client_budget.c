#include "core/client_budget.h"

#include <stdlib.h>

#include "core/base/memory.h"
#include "core/limits.h"

#define RECOUNT_PERIOD (5 * MILLISECOND)

enum {
    LEAST_AUTOMATIC = 64 << 20
};

size_t client_budget_limit(const struct server *server)
{
    struct share share = server->config.maxmemory_clients;
    size_t maxmemory = (size_t)server->config.maxmemory;

    if (share.kind == SHARE_BYTES)
        return (size_t)share.amount;
    if (share.kind == SHARE_PERCENT)
        return maxmemory / 100 * (size_t)share.amount;
    if (!maxmemory)
        return 0;
    return maxmemory / 10 > LEAST_AUTOMATIC ? maxmemory / 10 : LEAST_AUTOMATIC;
}

static size_t charge_of(const struct server *server, const struct client *client)
{
    size_t output = buffer_length(&client->reply.buffer);
    /* The input of a client that is free to run is one unfinished request, or soon will be. */
    bool backed_up = client->wait.command || limits_hold(server, client);

    if (client->fate == CLIENT_DROPPED || client->cut_off ||
        client->modes & (CLIENT_NO_EVICT | CLIENT_APPLIES))
        return 0;
    return (output > client->largest_reply ? output - client->largest_reply : 0) +
           (backed_up ? buffer_length(&client->input) : 0) + client->transaction.bytes -
           client->transaction.largest;
}

static int by_charge(const void *a, const void *b, void *server)
{
    size_t first = charge_of(server, *(struct client *const *)a);
    size_t second = charge_of(server, *(struct client *const *)b);

    return (first < second) - (first > second);
}

static void close_largest(struct server *server, size_t excess)
{
    size_t size = server->clients.count * sizeof(struct client *);
    struct client **clients = memory_zeroed(server->heap, size);
    size_t count = 0;

    FOR_EACH_CLIENT(client, &server->clients)
        clients[count++] = client;
    qsort_r(clients, count, sizeof(struct client *), by_charge, server);
    for (size_t freed = 0, i = 0; freed < excess; i++) {
        size_t charge = charge_of(server, clients[i]);

        log_write(&server->log, LOG_WARNING,
                  "Closing %s, which holds %zu bytes: over maxmemory-clients",
                  clients[i]->origin.address, charge);
        server->stats.evicted.clients++;
        client_cut_off(server, clients[i]);
        freed += charge;
    }
    heap_free_pinned(server->heap, clients, size);
}

void client_budget_enforce(struct server *server)
{
    size_t limit = client_budget_limit(server);
    size_t total = 0;

    /* All pinned memory bounds the clients' share of it, so they are seldom counted. */
    if (!limit || server->heap->pinned_bytes <= limit || server->now < server->clients.recount_due)
        return;
    server->clients.recount_due = server->now + RECOUNT_PERIOD;
    FOR_EACH_CLIENT(client, &server->clients)
        total += charge_of(server, client);
    if (total > limit)
        close_largest(server, total - limit);
}
