#include "core/store/keyspace.h"

#include "core/base/memory.h"
#include "core/store/reaper.h"
#include "core/store/table_scan.h"

static struct bytes name_of(const void *entry)
{
    return entry_name(entry);
}

void keyspace_init(struct keyspace *space, struct store *store)
{
    static const struct table_type entries = {.name_of = name_of, .timed = true};

    *space = (struct keyspace){.store = store, .table = {.type = &entries}};
}

static size_t directory_bytes(const struct keyspace *space)
{
    return table_directory_bytes(&space->table, space->store->heap);
}

void keyspace_clear(struct keyspace *space, bool lazily)
{
    struct store *store = space->store;

    store->directory_bytes -= directory_bytes(space);
    store->keys -= space->table.count;
    if (lazily && space->table.count)
        reaper_take_table(store->reaper, &space->table);
    else
        table_clear(&space->table, store, value_destroy);
    space->schedule = (struct schedule){0};
    space->deadlines = 0;
    space->deadline_sum = 0;
    memset(space->sizes, 0, sizeof space->sizes);
}

struct key keyspace_find(struct keyspace *space, struct bytes name)
{
    uint64_t hash = store_hash(space->store, name);
    slot_t *slot = table_find_by(&space->table, hash, name, name_of);

    return (struct key){
        .space = space,
        .name = name,
        .hash = hash,
        .slot = slot,
        .entry = slot ? slot_item(*slot) : NULL,
    };
}

void key_own_name(struct key *key, struct buffer *copy, char *scratch, size_t size)
{
    *copy = (struct buffer){.heap = key_store(key)->heap};
    buffer_borrow(copy, scratch, size);
    buffer_append(copy, key->name.data, key->name.len);
    if (copy->failed)
        memory_exhausted();
    key->name = buffer_bytes(copy);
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

void key_schedule_fields(struct key *key)
{
    if (value_ops(key->entry)->next_deadline)
        schedule_note(&key->space->schedule, &key->space->table, key->hash,
                      value_ops(key->entry)->next_deadline(key->entry));
}

void key_recount(struct key *key)
{
    uint32_t *before = key->counted;

    if (before)
        --*before;
    key_note_size(key);
    if (key->counted) {
        ++*key->counted;
        key_schedule_fields(key);
        if (key->counted != before && value_has_root(key->entry))
            giants_consider(key);
    }
}

/* The key is in the table. */
static void change_deadline(const struct key *key, int64_t before, int64_t after)
{
    struct keyspace *space = key->space;

    if (before == after || key->loose)
        return;
    if (before != NO_DEADLINE) {
        space->deadlines--;
        space->deadline_sum -= before;
    }
    if (after != NO_DEADLINE) {
        space->deadlines++;
        space->deadline_sum += after;
        if (before == NO_DEADLINE || after < before)
            schedule_note(&space->schedule, &space->table, key->hash, after);
    }
}

static char *adopt(struct key *key, struct entry *entry, enum kind kind)
{
    entry->kind = kind & 0x1f;
    key->entry = entry;
    if (!key->loose)
        slot_assign(key->slot, entry,
                    (value_has_root(entry) ? SLOT_HAS_CHILDREN : 0) |
                        (entry->deadline_pairs ? SLOT_HAS_DEADLINE : 0) |
                        (value_ops(entry)->next_deadline ? SLOT_HAS_FIELD_DEADLINES : 0));
    return entry_writable_body(entry);
}

static char *reshape(struct key *key, enum kind kind, size_t body_len, size_t kept,
                     int64_t deadline)
{
    change_deadline(key, entry_deadline(key->entry), deadline);
    return adopt(key, entry_reshape(key_store(key)->heap, key->entry, body_len, kept, deadline),
                 kind);
}

static void release_value(struct key *key, bool lazily)
{
    if (lazily && reaper_wants(key_store(key)->reaper, key->entry))
        reaper_take_value(key_store(key)->reaper, key->entry);
    else
        value_release(key_store(key), key->entry);
}

/* Follows a change to the table, which had `depth` before it. */
static void recount_directory(struct keyspace *space, uint32_t depth)
{
    if (space->table.depth != depth)
        space->store->directory_bytes +=
            directory_bytes(space) -
            table_directory_bytes(&(struct table){.depth = depth}, space->store->heap);
}

static void link_entry(struct key *key, struct entry *entry, int64_t deadline)
{
    uint32_t depth = key->space->table.depth;

    key->slot = table_insert(&key->space->table, key_store(key), key->hash, entry);
    key_store(key)->keys++;
    recount_directory(key->space, depth);
    change_deadline(key, NO_DEADLINE, deadline);
}

char *key_put(struct key *key, enum kind kind, size_t body_len, int64_t deadline)
{
    struct store *store = key_store(key);

    if (key->entry) {
        release_value(key, store->lazy_overwrites);
        return reshape(key, kind, body_len, 0, deadline);
    }

    struct entry *entry = entry_create(store->heap, key->name, body_len, deadline);
    key->created = true;
    if (!key->loose)
        link_entry(key, entry, deadline);
    return adopt(key, entry, kind);
}

struct key keyspace_loose_key(struct keyspace *space, struct bytes name)
{
    return (struct key){
        .space = space, .name = name, .hash = store_hash(space->store, name), .loose = true};
}

void key_attach(struct key *key, struct key *loose)
{
    link_entry(key, loose->entry, entry_deadline(loose->entry));
    adopt(key, loose->entry, loose->entry->kind);
    loose->entry = NULL;
}

void key_discard(struct key *loose)
{
    if (loose->entry)
        value_destroy(key_store(loose), loose->entry);
    loose->entry = NULL;
}

void keyspace_reserve(struct keyspace *space, size_t count)
{
    uint32_t depth = space->table.depth;

    table_reserve(&space->table, space->store, count);
    recount_directory(space, depth);
}

void keyspace_trim(struct keyspace *space)
{
    uint32_t depth = space->table.depth;

    table_trim(&space->table, space->store);
    recount_directory(space, depth);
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
    uint32_t depth = key->space->table.depth;

    change_deadline(key, entry_deadline(key->entry), NO_DEADLINE);
    table_remove(&key->space->table, key_store(key), key->hash, key->slot);
    key_store(key)->keys--;
    recount_directory(key->space, depth);
    entry_free(key_store(key)->heap, key->entry);
    key->slot = NULL;
    key->entry = NULL;
}

void key_delete(struct key *key, bool lazily)
{
    release_value(key, lazily);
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
    if (!store_has_room(key_store(to), value_bytes(key_store(to), from)))
        return false;

    void *root = value_has_root(from) ? value_ops(from)->copy(key_store(to), from) : NULL;

    if (value_has_root(from) && !root)
        return false;
    put_like(to, from);
    if (root)
        value_set_root(to->entry, root);
    return true;
}
