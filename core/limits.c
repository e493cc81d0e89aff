#include "core/limits.h"

#include "core/commands/blocking.h"

void limits_set_alarm(struct server *server, struct client *client)
{
    alarms_set(&server->clients.alarms, &client->alarm,
               client->wait.command ? client->wait.deadline : NEVER);
}

void limits_run_alarms(struct server *server)
{
    struct alarms *alarms = &server->clients.alarms;

    while (alarms_next_due(alarms) <= server->now)
        blocking_give_up(
            server,
            (struct client *)((char *)alarms_first(alarms) - offsetof(struct client, alarm)), NULL);
}
