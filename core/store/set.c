#include "core/store/set.h"

#include "core/store/intset.h"
#include "core/store/set_builder.h"

bool set_contains(const struct store *store, const struct entry *entry, struct bytes member)
{
    return members_get(store, entry, atom_of(member), NULL);
}

/* Adds the first member that is not an integer. */
static enum put_result leave_integers(struct key *key, const struct pair *pair)
{
    struct set_builder builder;

    set_builder_open(&builder, key_store(key));
    members_each(key->entry, set_builder_add, &builder);
    set_builder_add(&builder, pair);

    bool stored = set_builder_store(&builder, key, key_deadline(key));
    set_builder_close(&builder);
    return stored ? PUT_ADDED : PUT_FAILED;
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

    if (!set_can_pack(&store->limits, batch, 0))
        return members_put_large(key, KIND_SET_LARGE, pair);
    if (set_can_pack(&store->limits, members_count(key->entry) + 1, atom_length(pair->name)))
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
    .prefetch = members_step,
};
