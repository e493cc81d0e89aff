/* Keys whose time has come. They are deleted when something looks for them. */
#pragma once

#include "core/store/keyspace.h"

struct server;

bool expiry_has_passed(const struct server *server, int64_t deadline);

/* Looks a key up, and if it has expired deletes it and reports it absent. */
struct key expiry_find(struct server *server, struct keyspace *space, struct bytes name);
