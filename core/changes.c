#include "core/changes.h"

#include "core/server.h"

void changes_announce(struct server *server, struct key *key, enum event_class class,
                      const char *event)
{
    (void)class, (void)event;
    server->changes++;
    if (server->waiting.clients)
        waiting_signal(server, key);
}

void changes_flush(struct server *server, struct keyspace *space)
{
    server->changes += space->table.count;
    keyspace_clear(space);
    if (!server->heap->objects)
        defrag_stop(&server->defrag, STOP_FLUSHED);
}
