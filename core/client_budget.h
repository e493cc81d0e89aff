/* maxmemory-clients: what all clients' buffers together may take. They do not count against
 * maxmemory, so a slow reader costs a connection and never a key. */
#pragma once

#include <stddef.h>

struct server;

/* In bytes, or 0 for no limit. */
size_t client_budget_limit(const struct server *server);

/* Closes the largest clients until the rest are within the limit. Each client's one largest request
 * or reply is left out of the count, so none is closed for that alone. */
void client_budget_enforce(struct server *server);
