#include "core/store/keyspace.h"

#include "core/store/table_scan.h"

static struct bytes name_of(const void *entry)
{
    return entry_name(entry);
}

static void destroy(struct store *store, void *entry)
{
    value_release(store, entry);
    entry_free(store->heap, entry);
}

void keyspace_init(struct keyspace *space, struct store *store)
{
    static const struct table_type entries = {.name_of = name_of};

    *space = (struct keyspace){.store = store, .table = {.type = &entries}};
}

void keyspace_clear(struct keyspace *space)
{
    table_clear(&space->table, space->store, destroy);
    space->deadlines = 0;
    space->deadline_sum = 0;
    memset(space->sizes, 0, sizeof space->sizes);
}

struct key keyspace_find(struct keyspace *space, struct bytes name)
{
    uint64_t hash = store_hash(space->store, name);
    slot_t *slot = table_find(&space->table, hash, name);

    return (struct key){
        .space = space,
        .name = name,
        .hash = hash,
        .slot = slot,
        .entry = slot ? slot_item(*slot) : NULL,
    };
}

void key_note_size(struct key *key)
{
    key->counted = NULL;
    if (key->entry) {
        const struct kind_ops *ops = value_ops(key->entry);
        size_t length = ops->length(key->entry);

        key->counted = &key->space->sizes[ops->type][length ? 64 - __builtin_clzll(length) : 0];
    }
}

void key_recount(struct key *key)
{
    if (key->counted)
        --*key->counted;
    key_note_size(key);
    if (key->counted)
        ++*key->counted;
}

static void count_deadline(struct keyspace *space, int64_t before, int64_t after)
{
    if (before != NO_DEADLINE) {
        space->deadlines--;
        space->deadline_sum -= before;
    }
    if (after != NO_DEADLINE) {
        space->deadlines++;
        space->deadline_sum += after;
    }
}

static char *adopt(struct key *key, struct entry *entry, enum kind kind)
{
    entry->kind = kind & 0x1f;
    key->entry = entry;
    slot_assign(key->slot, entry, value_has_root(entry) ? SLOT_HAS_CHILDREN : 0);
    return entry_writable_body(entry);
}

static char *reshape(struct key *key, enum kind kind, size_t body_len, size_t kept,
                     int64_t deadline)
{
    count_deadline(key->space, entry_deadline(key->entry), deadline);
    return adopt(key, entry_reshape(key_store(key)->heap, key->entry, body_len, kept, deadline),
                 kind);
}

char *key_put(struct key *key, enum kind kind, size_t body_len, int64_t deadline)
{
    struct store *store = key_store(key);

    if (key->entry) {
        value_release(store, key->entry);
        return reshape(key, kind, body_len, 0, deadline);
    }

    struct entry *entry = entry_create(store->heap, key->name, body_len, deadline);
    count_deadline(key->space, NO_DEADLINE, deadline);
    key->created = true;
    key->slot = table_insert(&key->space->table, store, key->hash, entry);
    return adopt(key, entry, kind);
}

char *key_resize(struct key *key, enum kind kind, size_t body_len)
{
    size_t old_len = entry_body(key->entry).len;

    return reshape(key, kind, body_len, old_len < body_len ? old_len : body_len, key_deadline(key));
}

char *key_splice(struct key *key, enum kind kind, size_t offset, size_t removed, size_t added)
{
    size_t length = entry_body(key->entry).len;
    size_t tail = length - offset - removed;
    char *body = added > removed ? key_resize(key, kind, length - removed + added)
                                 : entry_writable_body(key->entry);

    if (added != removed)
        memmove(body + offset + added, body + offset + removed, tail);
    if (added < removed || kind != key->entry->kind)
        body = key_resize(key, kind, length - removed + added);
    return body + offset;
}

void key_set_deadline(struct key *key, int64_t deadline)
{
    size_t body_len = entry_body(key->entry).len;

    reshape(key, key->entry->kind, body_len, body_len, deadline);
}

/* Leaves what the value owns outside its entry. */
static void unlink_entry(struct key *key)
{
    count_deadline(key->space, entry_deadline(key->entry), NO_DEADLINE);
    table_remove(&key->space->table, key_store(key), key->hash, key->slot);
    entry_free(key_store(key)->heap, key->entry);
    key->slot = NULL;
    key->entry = NULL;
}

void key_delete(struct key *key)
{
    value_release(key_store(key), key->entry);
    unlink_entry(key);
}

static void put_like(struct key *key, const struct entry *entry)
{
    struct bytes body = entry_body(entry);

    memcpy(key_put(key, entry->kind, body.len, entry_deadline(entry)), body.data, body.len);
}

void key_find_again(struct key *key)
{
    key->slot = table_find(&key->space->table, key->hash, key->name);
}

void key_take(struct key *to, struct key *from)
{
    put_like(to, from->entry);
    memcpy(to->entry->usage, from->entry->usage, sizeof to->entry->usage);
    key_find_again(from);
    unlink_entry(from);
    key_find_again(to);
}

bool key_copy(struct key *to, const struct entry *from)
{
    void *root = value_has_root(from) ? value_ops(from)->copy(key_store(to), from) : NULL;

    if (value_has_root(from) && !root)
        return false;
    put_like(to, from);
    if (root)
        value_set_root(to->entry, root);
    return true;
}
