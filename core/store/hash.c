#include "core/store/hash.h"

#include <assert.h>

#include "core/store/packed.h"

/* ---- The deadlines of a packed hash ---- */

static char *bound_of(const struct entry *entry)
{
    struct bytes run = members_run(entry);

    return (char *)run.data + run.len;
}

static void make_packed_timed(struct key *key)
{
    struct element none = element_of_integer(NO_FIELD_DEADLINE);
    size_t count = packed_count(key->entry);
    size_t room = count * element_size(&none) + FIELD_DEADLINE_SIZE;
    char *to = packed_splice(key, KIND_HASH_PACKED_TIMED, 0, 0, room, count);

    for (const char *from = to + room; count; count--) {
        size_t size = (size_t)(element_skip(element_skip(from)) - from);

        memmove(to, from, size);
        to = element_write(to + size, &none);
        from += size;
    }
    field_deadline_write(to, NO_FIELD_DEADLINE);
}

/* The element that is a field's deadline, or NULL if there is no such field. */
static const char *find_packed_deadline(const struct entry *entry, struct atom field)
{
    struct element name = atom_element(field);
    const char *found = element_find(members_run(entry), &name, 3);

    return found ? element_skip(element_skip(found)) : NULL;
}

static void set_packed_deadline(struct key *key, struct atom field, int64_t deadline)
{
    if (key->entry->kind == KIND_HASH_PACKED) {
        if (!deadline)
            return;
        make_packed_timed(key);
    }

    struct packed packed = packed_of(key->entry);
    struct element element = element_of_integer(deadline);
    const char *old = find_packed_deadline(key->entry, field);
    assert(old);

    char *gap =
        packed_splice(key, KIND_HASH_PACKED_TIMED, (size_t)(old - packed.run.data),
                      (size_t)(element_skip(old) - old), element_size(&element), packed.count);
    element_write(gap, &element);

    char *bound = bound_of(key->entry);
    field_deadline_write(bound, field_deadline_first(field_deadline_read(bound), deadline));
}

static int64_t next_packed_deadline(const struct entry *entry)
{
    int64_t bound = field_deadline_read(bound_of(entry));

    return bound ? bound : NO_DEADLINE;
}

/* One pass takes all that are due, for no more than it would cost to stop at the limit. */
static size_t expire_packed(struct key *key, const struct field_expiry *expiry)
{
    struct bytes run = members_run(key->entry);
    size_t count = packed_count(key->entry);
    int64_t first = NO_FIELD_DEADLINE;
    size_t kept_size = 0;
    size_t kept = 0;

    for (const char *at = run.data, *next; at < run.data + run.len; at = next) {
        const char *element = element_skip(element_skip(at));
        int64_t deadline = atom_read(element).integer;

        next = element_skip(element);
        if (field_deadline_before(deadline, expiry->now)) {
            if (expiry->visit)
                expiry->visit(expiry->context, &(struct pair){.name = atom_read(at)});
            continue;
        }
        memmove((char *)run.data + kept_size, at, (size_t)(next - at));
        kept_size += (size_t)(next - at);
        kept++;
        first = field_deadline_first(first, deadline);
    }
    packed_splice(key, KIND_HASH_PACKED_TIMED, kept_size, run.len - kept_size, 0, kept);
    field_deadline_write(bound_of(key->entry), first);
    return count - kept;
}

/* ---- The deadlines of a large hash ---- */

static const struct map *map_of(const struct entry *entry)
{
    return value_root(entry);
}

/* Follows any change that may have given the hash its first deadline. */
static void note_large_deadlines(struct key *key)
{
    if (key->entry->kind == KIND_HASH_LARGE && map_of(key->entry)->first_deadline)
        key_resize(key, KIND_HASH_LARGE_TIMED, sizeof(void *));
}

static int64_t next_large_deadline(const struct entry *entry)
{
    int64_t first = map_of(entry)->first_deadline;

    return first ? first : NO_DEADLINE;
}

static size_t expire_large(struct key *key, const struct field_expiry *expiry)
{
    return map_expire(value_root(key->entry), key_store(key), expiry);
}

/* ---- Any hash ---- */

bool hash_get(const struct store *store, const struct entry *entry, struct bytes field,
              char room[static INTEGER_TEXT_SIZE], struct bytes *value)
{
    struct atom atom;

    if (!members_get(store, entry, atom_of(field), &atom))
        return false;
    *value = atom_bytes(atom, room);
    return true;
}

bool hash_get_deadline(const struct key *key, struct atom field, int64_t *deadline)
{
    *deadline = NO_FIELD_DEADLINE;
    if (members_are_large(key->entry))
        return map_get_deadline(map_of(key->entry), key_store(key), field, deadline);
    if (!key->entry || key->entry->kind == KIND_HASH_PACKED)
        return members_get(key_store(key), key->entry, field, NULL);

    const char *element = find_packed_deadline(key->entry, field);
    return element && element_read_integer(element, deadline);
}

void hash_set_deadline(struct key *key, struct atom field, int64_t deadline)
{
    if (!members_are_large(key->entry)) {
        set_packed_deadline(key, field, deadline);
        return;
    }
    map_set_deadline(value_root(key->entry), key_store(key), field, deadline);
    note_large_deadlines(key);
}

static bool stays_packed(const struct key *key, struct atom field, size_t length, size_t batch)
{
    const struct store *store = key_store(key);
    size_t most = (size_t)store->limits.hash_max_listpack_entries;

    if (members_are_large(key->entry) || batch > most ||
        length > (size_t)store->limits.hash_max_listpack_value)
        return false;

    size_t count = members_count(key->entry);
    return count < most || (count == most && members_get(store, key->entry, field, NULL));
}

enum put_result hash_put(struct key *key, struct bytes field, struct bytes value, int64_t deadline,
                         size_t batch)
{
    struct pair pair = {atom_of(field), atom_of(value), deadline};
    enum put_result result;

    if (stays_packed(key, pair.name, field.len > value.len ? field.len : value.len, batch)) {
        result = members_put_packed(key, key->entry ? key->entry->kind : KIND_HASH_PACKED, &pair);
        if (deadline != SAME_FIELD_DEADLINE && (deadline || result == PUT_PRESENT))
            set_packed_deadline(key, pair.name, deadline);
    } else {
        result = members_put_large(key, KIND_HASH_LARGE, &pair);
        if (result != PUT_FAILED)
            note_large_deadlines(key);
    }
    return result;
}

#define HASH_OPS                                                                                   \
    .type = TYPE_HASH, .encoding = members_encoding, .length = members_count,                      \
    .digest = members_digest
#define LARGE_OPS                                                                                  \
    .bytes = members_bytes, .release = members_release, .copy = members_copy,                      \
    .defrag = members_defrag, .prefetch = members_step

const struct kind_ops hash_packed_ops = {HASH_OPS};
const struct kind_ops hash_large_ops = {HASH_OPS, LARGE_OPS};

const struct kind_ops hash_packed_timed_ops = {
    HASH_OPS,
    .next_deadline = next_packed_deadline,
    .expire_fields = expire_packed,
};

const struct kind_ops hash_large_timed_ops = {
    HASH_OPS,
    LARGE_OPS,
    .next_deadline = next_large_deadline,
    .expire_fields = expire_large,
};
