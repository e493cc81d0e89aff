#include "core/veil.h"

#include "core/base/memory.h"
#include "core/server.h"
#include "core/store/hash.h"

struct sighting {
    const struct server *server;
    struct key *view; /* may be NULL */
    bool any_live;
};

bool veil_hides(const struct server *server, int64_t field_deadline)
{
    return field_deadline != NO_FIELD_DEADLINE && expiry_has_passed(server, field_deadline);
}

static void see(void *context, const struct pair *pair)
{
    struct sighting *sighting = context;
    char rooms[2][INTEGER_TEXT_SIZE];

    if (veil_hides(sighting->server, pair->deadline))
        return;
    sighting->any_live = true;
    if (sighting->view &&
        hash_put(sighting->view, atom_bytes(pair->name, rooms[0]),
                 atom_bytes(pair->value, rooms[1]), pair->deadline, 1) == PUT_FAILED)
        memory_exhausted();
}

bool veil_covers(const struct server *server, const struct entry *entry)
{
    struct sighting sighting = {.server = server};
    uint64_t cursor = 0;

    do
        cursor = members_scan(entry, cursor, 1, see, &sighting);
    while (cursor && !sighting.any_live);
    return !sighting.any_live;
}

void veil_view(struct server *server, struct key *key, const struct bytes *names, size_t count)
{
    veil_clear(server);

    struct key view = keyspace_find(&server->view, key->name);
    struct sighting sighting = {.server = server, .view = &view};
    if (!count)
        members_each(key->entry, see, &sighting);
    for (size_t i = 0; i < count; i++) {
        struct pair pair = {.name = atom_of(names[i])};

        if (members_get(key_store(key), key->entry, pair.name, &pair.value) &&
            hash_get_deadline(key, pair.name, &pair.deadline))
            see(&sighting, &pair);
    }
    *key = view;
}

void veil_clear(struct server *server)
{
    if (server->view.table.count)
        keyspace_clear(&server->view, false);
}
