#include "core/store/hash.h"

bool hash_get(const struct store *store, const struct entry *entry, struct bytes field,
              char room[static INTEGER_TEXT_SIZE], struct bytes *value)
{
    struct atom atom;

    if (!members_get(store, entry, atom_of(field), &atom))
        return false;
    *value = atom_bytes(atom, room);
    return true;
}

enum put_result hash_put(struct key *key, struct bytes field, struct bytes value, size_t batch)
{
    const struct store *store = key_store(key);
    size_t most = (size_t)store->limits.hash_max_listpack_entries;
    size_t longest = (size_t)store->limits.hash_max_listpack_value;
    struct pair pair = {atom_of(field), atom_of(value)};

    if (members_are_large(key->entry) || batch > most || field.len > longest || value.len > longest)
        return members_put_large(key, KIND_HASH_LARGE, &pair);

    size_t count = members_count(key->entry);
    if (count > most || (count == most && !members_get(store, key->entry, pair.name, NULL)))
        return members_put_large(key, KIND_HASH_LARGE, &pair);
    return members_put_packed(key, KIND_HASH_PACKED, &pair);
}

const struct kind_ops hash_packed_ops = {
    .type = TYPE_HASH,
    .encoding = members_encoding,
    .length = members_count,
    .digest = members_digest,
};

const struct kind_ops hash_large_ops = {
    .type = TYPE_HASH,
    .encoding = members_encoding,
    .length = members_count,
    .digest = members_digest,
    .bytes = members_bytes,
    .release = members_release,
    .copy = members_copy,
    .defrag = members_defrag,
};
