#include "core/pause.h"

#include "core/commands/blocking.h"

static int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

void pause_begin(struct server *server, bool all, int64_t until)
{
    struct pause *pause = &server->pause;

    pause->active = true;
    pause->writes_until = later(pause->writes_until, until);
    if (all)
        pause->all_until = later(pause->all_until, until);
    pause->due = server->now;
}

void pause_end(struct server *server)
{
    server->pause.all_until = server->pause.writes_until = server->pause.due = 0;
}

void pause_for_shutdown(struct server *server, bool on)
{
    server->pause.for_shutdown = on;
    server->pause.active |= on;
    server->pause.due = server->now;
}

static bool covers(const struct server *server, const struct client *client,
                   const struct verb *verb)
{
    return server->pause.active && !(client->modes & CLIENT_REPLICA) &&
           (server->now < server->pause.all_until ||
            client_command_flags(client, verb) &
                (COMMAND_WRITE | COMMAND_MAY_WRITE | COMMAND_PUBLISHES));
}

bool pause_holds(struct call *call)
{
    return covers(call->server, call->client, call->verb) && blocking_park(call, WAIT_UNPAUSE, 0);
}

void pause_run(struct server *server)
{
    struct pause *pause = &server->pause;
    int64_t next = server->now < pause->all_until ? pause->all_until : pause->writes_until;

    pause->due = server->now < next ? next : NEVER;
    if (pause->active && server->now >= pause->writes_until && !pause->for_shutdown) {
        pause->active = false;
        eviction_configure(server);
        replication_hurry(server);
    }
    /* A command unparks no client but its own, and one that pauses again covers those behind it. */
    FOR_EACH_BLOCKED(client, server, WAIT_UNPAUSE)
        if (client->fate == CLIENT_OPEN && !server->stopping &&
            !covers(server, client, client->wait.command->request.verb))
            blocking_restart(server, client);
}
