/* How long a client may take. Each client has one alarm, set for the first limit that it could
 * reach, so nothing ever scans the clients. */
#pragma once

#include "core/server.h"

/* Must follow whatever may bring one of the client's limits nearer. */
void limits_set_alarm(struct server *server, struct client *client);

/* Deals with the clients whose alarms are due. No command may be under way. */
void limits_run_alarms(struct server *server);
