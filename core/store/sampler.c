#include "core/store/sampler.h"

enum {
    /* Listing this many members of a map costs about as much as finding one by its rank. */
    LISTED_PER_DRAW = 8,
    /* To find a packed member is to pass half of the others. */
    FEW_PACKED_DRAWS = 4,
};

static void list_pair(void *context, const struct pair *pair)
{
    struct sampler *sampler = context;

    sampler->urn[sampler->left++] = *pair;
}

void sampler_open(struct sampler *sampler, struct store *store, const struct entry *entry,
                  size_t draws, bool distinct)
{
    size_t size = members_count(entry);
    bool has_ranks = members_are_large(entry) || entry->kind == KIND_SET_INTEGERS;

    *sampler = (struct sampler){.store = store, .entry = entry, .size = size, .distinct = distinct};
    if (draws <= FEW_PACKED_DRAWS || (has_ranks && draws < size / LISTED_PER_DRAW))
        return;
    /* If there is no memory for it, ranks still do. */
    sampler->urn = heap_alloc_pinned(store->heap, size * sizeof *sampler->urn);
    if (sampler->urn)
        members_each(entry, list_pair, sampler);
}

static struct pair draw_from_urn(struct sampler *sampler)
{
    struct pair *chosen = &sampler->urn[random_below(&sampler->store->random, sampler->left)];
    struct pair pair = *chosen;

    if (sampler->distinct)
        *chosen = sampler->urn[--sampler->left];
    return pair;
}

struct pair sampler_draw(struct sampler *sampler)
{
    if (sampler->urn)
        return draw_from_urn(sampler);
    for (;;) {
        size_t rank = random_below(&sampler->store->random, sampler->size);
        struct pair mark = {.name = atom_of_integer((int64_t)rank)};

        if (!sampler->distinct || map_put(&sampler->drawn, sampler->store, &mark) == PUT_ADDED)
            return members_at(sampler->entry, rank);
    }
}

void sampler_close(struct sampler *sampler)
{
    heap_free_pinned(sampler->store->heap, sampler->urn, sampler->size * sizeof *sampler->urn);
    map_clear(&sampler->drawn, sampler->store);
}
