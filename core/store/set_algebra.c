#include "core/store/set_algebra.h"

#include <stdlib.h>

#include "core/store/set_index.h"

enum {
    /* Building a map costs about this many lookups a member. */
    LOOKUPS_PER_INSERTION = 3,
    /* Few members get past this many operands. */
    FINGERS = 4,
    PACKED_PER_LOOKUP = 16,
    /* An index costs about as much as this many searches without one. */
    SEARCHES_PER_INDEX = 3,
};

/* Passes on the members that are in all of the operands, or those that are in none. */
struct sieve {
    struct operands operands;
    bool in_all;
    pair_visitor *visit;
    void *context;
    struct map_finger fingers[FINGERS];
    size_t searches[FINGERS];
    bool indexed[FINGERS];
    struct set_index indexes[FINGERS];
};

static void sieve_init(struct sieve *sieve, struct operands operands, bool in_all,
                       pair_visitor *visit, void *context)
{
    memset(sieve, 0, offsetof(struct sieve, indexes));
    sieve->operands = operands;
    sieve->in_all = in_all;
    sieve->visit = visit;
    sieve->context = context;
}

static bool operand_has(struct sieve *sieve, size_t index, struct atom member)
{
    const struct store *store = sieve->operands.store;
    const struct entry *set = sieve->operands.sets[index];

    if (index >= FINGERS)
        return members_get(store, set, member, NULL);
    if (members_are_large(set))
        return map_has_near(value_root(set), store, member, &sieve->fingers[index]);
    if (sieve->searches[index]++ == SEARCHES_PER_INDEX && set_index_suits(set)) {
        set_index_build(&sieve->indexes[index], set);
        sieve->indexed[index] = true;
    }
    if (sieve->indexed[index])
        return set_index_has(&sieve->indexes[index], member);
    return members_get(store, set, member, NULL);
}

static void sift(void *context, const struct pair *pair)
{
    struct sieve *sieve = context;

    for (size_t i = 0; i < sieve->operands.count; i++)
        if (operand_has(sieve, i, pair->name) != sieve->in_all)
            return;
    sieve->visit(sieve->context, pair);
}

static struct operands after(struct operands operands, size_t index)
{
    return (struct operands){operands.store, operands.sets + index + 1, operands.count - index - 1};
}

static int compare_sizes(const void *a, const void *b)
{
    const struct entry *first = *(const struct entry *const *)a;
    const struct entry *second = *(const struct entry *const *)b;
    size_t sizes[2] = {members_count(first), members_count(second)};

    if (sizes[0] != sizes[1])
        return sizes[0] < sizes[1] ? -1 : 1;
    return ((uintptr_t)first > (uintptr_t)second) - ((uintptr_t)first < (uintptr_t)second);
}

/* Puts the smallest first, and drops repeats. */
static struct operands sorted(struct operands operands)
{
    size_t kept = 0;

    qsort(operands.sets, operands.count, sizeof *operands.sets, compare_sizes);
    for (size_t i = 0; i < operands.count; i++)
        if (!kept || operands.sets[i] != operands.sets[kept - 1])
            operands.sets[kept++] = operands.sets[i];
    operands.count = kept;
    return operands;
}

/* ---- Intersection ---- */

bool set_intersection(struct operands operands, pair_visitor *visit, void *context)
{
    operands = sorted(operands);

    struct sieve sieve;
    sieve_init(&sieve, after(operands, 0), true, visit, context);
    members_each(operands.sets[0], sift, &sieve);
    return true;
}

static void count_member(void *context, const struct pair *pair)
{
    size_t *count = context;

    (void)pair;
    ++*count;
}

size_t set_intersection_size(struct operands operands, size_t limit)
{
    size_t count = 0;
    uint64_t cursor = 0;

    operands = sorted(operands);

    struct sieve sieve;
    sieve_init(&sieve, after(operands, 0), true, count_member, &count);
    do
        cursor = members_scan(operands.sets[0], cursor, limit - count, sift, &sieve);
    while (cursor && count < limit);
    return count < limit ? count : limit;
}

/* ---- Union and difference ----
 *
 * To look each member up in the other sets takes no memory, but time that grows with their number.
 * Where that would be slower, the result is built in a map. */

static bool pour(struct map_filler *filler, pair_visitor *visit, void *context)
{
    if (!filler->failed)
        map_scan(filler->map, 0, SIZE_MAX, visit, context);
    map_clear(filler->map, filler->store);
    return !filler->failed;
}

/* Roughly, in lookups in a map: a packed set without an index is searched from its start. */
static size_t lookup_cost(const struct entry *set, size_t index)
{
    if (index <= FINGERS && set_index_suits(set))
        return 1;
    return set && set->kind == KIND_SET_PACKED ? 1 + members_count(set) / PACKED_PER_LOOKUP : 1;
}

/* Sifting takes the members of the first `sources` sets, and looks in all the sets after each. */
static bool is_cheaper_to_sift(struct operands operands, size_t sources)
{
    double lookups = 0;
    double sifted = 0;
    double members = 0;

    for (size_t i = 0; i < operands.count; i++) {
        lookups += sifted * (double)lookup_cost(operands.sets[i], i);
        members += (double)members_count(operands.sets[i]);
        if (i < sources)
            sifted = members;
    }
    return lookups <= members * LOOKUPS_PER_INSERTION;
}

static void sift_out_later(struct operands operands, size_t index, pair_visitor *visit,
                           void *context)
{
    struct sieve sieve;

    sieve_init(&sieve, after(operands, index), false, visit, context);
    members_each(operands.sets[index], sift, &sieve);
}

bool set_union(struct operands operands, pair_visitor *visit, void *context)
{
    struct map_filler filler = {.map = &(struct map){0}, .store = operands.store};

    operands = sorted(operands);
    if (is_cheaper_to_sift(operands, operands.count)) {
        for (size_t i = 0; i < operands.count; i++)
            sift_out_later(operands, i, visit, context);
        return true;
    }
    for (size_t i = 0; i < operands.count; i++)
        members_each(operands.sets[i], map_fill, &filler);
    return pour(&filler, visit, context);
}

static void take_out(void *context, const struct pair *pair)
{
    const struct map_filler *filler = context;

    map_remove(filler->map, filler->store, pair->name);
}

bool set_difference(struct operands operands, pair_visitor *visit, void *context)
{
    struct map_filler filler = {.map = &(struct map){0}, .store = operands.store};

    for (size_t i = 1; i < operands.count; i++)
        if (operands.sets[i] == operands.sets[0])
            return true;
    operands.count = 1 + sorted(after(operands, 0)).count;
    if (is_cheaper_to_sift(operands, 1)) {
        sift_out_later(operands, 0, visit, context);
        return true;
    }
    members_each(operands.sets[0], map_fill, &filler);
    for (size_t i = 1; i < operands.count && filler.map->count; i++)
        members_each(operands.sets[i], take_out, &filler);
    return pour(&filler, visit, context);
}
