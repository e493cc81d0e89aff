#include "core/expiry.h"

#include "core/changes.h"
#include "core/server.h"

bool expiry_has_passed(const struct server *server, int64_t deadline)
{
    return deadline != NO_DEADLINE && deadline < server->now_ms;
}

struct key expiry_find(struct server *server, struct keyspace *space, struct bytes name)
{
    struct key key = keyspace_find(space, name);

    key_note_size(&key);
    if (expiry_has_passed(server, key_deadline(&key))) {
        key_delete(&key);
        server->stats.expired_keys++;
        changes_announce(server, &key, EVENT_EXPIRED, "expired");
    }
    return key;
}
