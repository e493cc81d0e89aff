#include "core/store/set_builder.h"

#include "core/store/intset.h"
#include "core/store/set.h"

enum {
    BYTES_PER_MEMBER = 24 /* at most, in the set and while it is built */
};

void set_builder_open(struct set_builder *builder, struct store *store)
{
    memset(builder, 0, offsetof(struct set_builder, scratch));
    builder->store = store;
    builder->run.heap = store->heap;
    buffer_borrow(&builder->run, builder->scratch, sizeof builder->scratch);
}

static bool are_few_integers(const struct set_builder *builder)
{
    return !builder->has_text &&
           builder->count <= (size_t)builder->store->limits.set_max_intset_entries;
}

bool set_builder_is_large(const struct set_builder *builder)
{
    return !are_few_integers(builder) &&
           !set_can_pack(&builder->store->limits, builder->count, builder->longest);
}

void set_builder_add(void *context, const struct pair *pair)
{
    struct set_builder *builder = context;
    const struct packing_limits *limits = &builder->store->limits;
    char *end = builder->failed ? NULL : buffer_reserve(&builder->run, atom_room(pair->name));

    if (++builder->count <= (size_t)limits->set_max_listpack_entries) {
        size_t length = atom_length(pair->name);

        builder->longest = length > builder->longest ? length : builder->longest;
    }
    builder->has_text |= pair->name.text != NULL;
    if (end)
        builder->run.end += (size_t)(atom_write(end, pair->name) - end);
    builder->failed = !end;
}

static bool store_integers(struct set_builder *builder, struct key *key, int64_t deadline)
{
    size_t size = builder->count * sizeof(int64_t);
    int64_t *values = heap_alloc_pinned(builder->store->heap, size);
    const char *at = buffer_bytes(&builder->run).data;

    if (!values)
        return false;
    for (size_t i = 0; i < builder->count; i++, at = element_skip(at))
        element_read_integer(at, &values[i]);
    intset_assign(key, values, builder->count, deadline);
    heap_free_pinned(builder->store->heap, values, size);
    return true;
}

bool set_builder_store(struct set_builder *builder, struct key *key, int64_t deadline)
{
    size_t size = buffer_length(&builder->run) + builder->count * BYTES_PER_MEMBER;

    if (builder->failed || !store_has_room(builder->store, size))
        return false;
    if (are_few_integers(builder))
        return store_integers(builder, key, deadline);

    struct bytes run = buffer_bytes(&builder->run);
    if (set_builder_is_large(builder)) {
        enum put_result result = members_load(key, KIND_SET_LARGE, run, builder->count, deadline);

        builder->repeated = result == PUT_PRESENT;
        return result == PUT_ADDED;
    }

    char *body = key_put(key, KIND_SET_PACKED, varint_size(builder->count) + run.len, deadline);
    memcpy(varint_write(body, builder->count), run.data, run.len);
    return true;
}

void set_builder_close(struct set_builder *builder)
{
    buffer_free(&builder->run);
}
