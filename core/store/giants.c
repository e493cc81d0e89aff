#include "core/store/giants.h"

#include "core/store/keyspace.h"

struct entry *giants_get(const struct keyspace *space, unsigned place)
{
    uint64_t hash = space->giants[place];

    if (!space->table.count)
        return NULL;
    for (slot_t *slot = segment_seek(table_place(&space->table, hash), (uint16_t)hash);
         *slot && slot_tag(*slot) == (uint16_t)hash; slot++)
        if (store_hash(space->store, entry_name(slot_item(*slot))) == hash)
            return slot_item(*slot);
    return NULL;
}

void giants_consider(const struct key *key)
{
    struct keyspace *space = key->space;
    size_t least = value_bytes(space->store, key->entry);
    uint64_t *weakest = NULL;

    if (least < GIANT_BYTES)
        return;
    for (unsigned i = 0; i < GIANTS; i++) {
        const struct entry *rival = giants_get(space, i);
        size_t bytes = rival ? value_bytes(space->store, rival) : 0;

        if (rival == key->entry)
            return;
        if (bytes < least) {
            least = bytes;
            weakest = &space->giants[i];
        }
    }
    if (weakest)
        *weakest = key->hash;
}
