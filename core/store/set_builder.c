#include "core/store/set_builder.h"

#include "core/store/intset.h"
#include "core/store/set.h"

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

static void add_to_map(struct set_builder *builder, struct atom member)
{
    builder->failed |=
        map_put(&builder->map, builder->store, &(struct pair){.name = member}) == PUT_FAILED;
}

void set_builder_add(void *context, const struct pair *pair)
{
    struct set_builder *builder = context;
    const struct packing_limits *limits = &builder->store->limits;

    builder->count++;
    if (builder->map.count || builder->failed) {
        add_to_map(builder, pair->name);
        return;
    }

    struct element element = atom_element(pair->name);
    size_t length =
        builder->count <= (size_t)limits->set_max_listpack_entries ? atom_length(pair->name) : 0;
    builder->longest = length > builder->longest ? length : builder->longest;
    builder->has_text |= pair->name.text != NULL;
    if (are_few_integers(builder) || set_can_pack(limits, builder->count, builder->longest)) {
        char *end = buffer_reserve(&builder->run, element_size(&element));

        if (end)
            builder->run.end += (size_t)(element_write(end, &element) - end);
        builder->failed = !end;
        return;
    }

    struct bytes run = buffer_bytes(&builder->run);
    for (const char *at = run.data; at < run.data + run.len; at = element_skip(at))
        add_to_map(builder, atom_read(at));
    add_to_map(builder, pair->name);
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
    if (builder->failed)
        return false;
    if (builder->map.count) {
        members_adopt(key, KIND_SET_LARGE, &builder->map, deadline);
        builder->map = (struct map){0};
        return true;
    }
    if (are_few_integers(builder))
        return store_integers(builder, key, deadline);

    struct bytes run = buffer_bytes(&builder->run);
    char *body = key_put(key, KIND_SET_PACKED, varint_size(builder->count) + run.len, deadline);
    memcpy(varint_write(body, builder->count), run.data, run.len);
    return true;
}

void set_builder_close(struct set_builder *builder)
{
    buffer_free(&builder->run);
    map_clear(&builder->map, builder->store);
}
