#include "core/changes.h"

#include "core/server.h"

void changes_announce(struct server *server, const struct key *key, enum event_class class,
                      const char *event)
{
    (void)key, (void)class, (void)event;
    server->changes++;
}

void changes_flush(struct server *server, struct keyspace *space)
{
    server->changes += space->table.count;
    keyspace_clear(space);
    if (!server->heap->objects)
        defrag_stop(&server->defrag, STOP_FLUSHED);
}
