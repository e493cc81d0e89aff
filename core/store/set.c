#include "core/store/set.h"

#include "core/store/intset.h"

bool set_contains(const struct store *store, const struct entry *entry, struct bytes member)
{
    return members_get(store, entry, atom_of(member), NULL);
}

/* What decides how some members can be stored. */
struct shape {
    size_t count;
    size_t longest;
    size_t packed_size;
    bool has_text;
};

static void measure(void *context, const struct pair *pair)
{
    struct shape *shape = context;
    struct element element = atom_element(pair->name);
    size_t length = atom_length(pair->name);

    shape->count++;
    shape->longest = length > shape->longest ? length : shape->longest;
    shape->packed_size += element_size(&element);
    shape->has_text |= pair->name.text != NULL;
}

static bool can_pack(const struct packing_limits *limits, size_t count, size_t longest)
{
    return count <= (size_t)limits->set_max_listpack_entries &&
           longest <= (size_t)limits->set_max_listpack_value;
}

/* Replaces any value with a packed set, and returns its run for the caller to fill. */
static char *put_packed(struct key *key, const struct shape *shape, int64_t deadline)
{
    size_t body_len = varint_size(shape->count) + shape->packed_size;

    return varint_write(key_put(key, KIND_SET_PACKED, body_len, deadline), shape->count);
}

static void write_member(void *context, const struct pair *pair)
{
    char **at = context;
    struct element element = atom_element(pair->name);

    *at = element_write(*at, &element);
}

/* Adds the first member that is not an integer. */
static enum put_result leave_integers(struct key *key, const struct pair *pair)
{
    struct store *store = key_store(key);
    struct shape shape = {0};

    members_each(key->entry, measure, &shape);
    measure(&shape, pair);
    if (!can_pack(&store->limits, shape.count, shape.longest))
        return members_put_large(key, KIND_SET_LARGE, pair);

    char *run = heap_alloc_pinned(store->heap, shape.packed_size);
    char *at = run;
    if (!run)
        return PUT_FAILED;
    members_each(key->entry, write_member, &at);
    write_member(&at, pair);
    memcpy(put_packed(key, &shape, key_deadline(key)), run, shape.packed_size);
    heap_free_pinned(store->heap, run, shape.packed_size);
    return PUT_ADDED;
}

/* These two also take an absent key. */

static enum put_result add_to_integers(struct key *key, const struct pair *pair, size_t batch)
{
    size_t most = (size_t)key_store(key)->limits.set_max_intset_entries;

    if (batch > most)
        return members_put_large(key, KIND_SET_LARGE, pair);
    if (pair->name.text)
        return leave_integers(key, pair);
    if (members_count(key->entry) >= most &&
        !members_get(key_store(key), key->entry, pair->name, NULL))
        return members_put_large(key, KIND_SET_LARGE, pair);
    return intset_add(key, pair->name.integer) ? PUT_ADDED : PUT_PRESENT;
}

static enum put_result add_to_packed(struct key *key, const struct pair *pair, size_t batch)
{
    const struct store *store = key_store(key);

    if (!can_pack(&store->limits, batch, 0))
        return members_put_large(key, KIND_SET_LARGE, pair);
    if (can_pack(&store->limits, members_count(key->entry) + 1, atom_length(pair->name)))
        return members_put_packed(key, KIND_SET_PACKED, pair);
    if (members_get(store, key->entry, pair->name, NULL))
        return PUT_PRESENT;
    return members_put_large(key, KIND_SET_LARGE, pair);
}

enum put_result set_add(struct key *key, struct atom member, size_t batch)
{
    size_t most_integers = (size_t)key_store(key)->limits.set_max_intset_entries;
    struct pair pair = {.name = member};

    if (members_are_large(key->entry))
        return members_put_large(key, KIND_SET_LARGE, &pair);
    if (key->entry ? key->entry->kind == KIND_SET_INTEGERS : !member.text && batch <= most_integers)
        return add_to_integers(key, &pair, batch);
    return add_to_packed(key, &pair, batch);
}

static void add_integer(void *key, const struct pair *pair)
{
    intset_add(key, pair->name.integer);
}

void set_assign(struct key *key, struct map *members)
{
    struct store *store = key_store(key);
    bool few_integers = members->count <= store->limits.set_max_intset_entries;
    struct shape shape = {0};

    if (few_integers || can_pack(&store->limits, members->count, 0))
        map_scan(members, 0, SIZE_MAX, measure, &shape);
    if (few_integers && !shape.has_text) {
        if (key->entry)
            key_delete(key);
        map_scan(members, 0, SIZE_MAX, add_integer, key);
    } else if (can_pack(&store->limits, members->count, shape.longest)) {
        char *at = put_packed(key, &shape, NO_DEADLINE);

        map_scan(members, 0, SIZE_MAX, write_member, &at);
    } else {
        members_adopt(key, KIND_SET_LARGE, members, NO_DEADLINE);
        *members = (struct map){0};
    }
    map_clear(members, store);
}

/* ---- As kinds of value ---- */

struct spelling {
    void (*visit)(void *context, struct bytes member);
    void *context;
};

static void spell(void *context, const struct pair *pair)
{
    const struct spelling *spelling = context;
    char room[INTEGER_TEXT_SIZE];

    spelling->visit(spelling->context, atom_bytes(pair->name, room));
}

static void each(const struct entry *entry, void (*visit)(void *context, struct bytes member),
                 void *context)
{
    members_each(entry, spell, &(struct spelling){visit, context});
}

#define SET_OPS                                                                                    \
    .type = TYPE_SET, .encoding = members_encoding, .length = members_count,                       \
    .digest = members_digest, .each = each

const struct kind_ops set_integers_ops = {SET_OPS};
const struct kind_ops set_packed_ops = {SET_OPS};

const struct kind_ops set_large_ops = {
    SET_OPS,
    .bytes = members_bytes,
    .release = members_release,
    .copy = members_copy,
    .defrag = members_defrag,
};
