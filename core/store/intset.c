#include "core/store/intset.h"

#include <endian.h>
#include <stdlib.h>

#include "core/base/compact.h"

struct intset {
    const char *values;
    size_t width;
    size_t count;
};

static struct intset intset_of(const struct entry *entry)
{
    struct bytes body = entry_body(entry);
    size_t width = (unsigned char)body.data[0];

    return (struct intset){body.data + 1, width, (body.len - 1) / width};
}

/* Loads the word that ends with the value. An entry has seven bytes or more before the first. */
static int64_t value_at(struct intset set, size_t rank)
{
    uint64_t bits;

    memcpy(&bits, set.values + (rank + 1) * set.width - sizeof bits, sizeof bits);
    return (int64_t)le64toh(bits) >> (64 - 8 * set.width);
}

/* Gives the rank that the value has, or would have. */
static bool search(struct intset set, int64_t value, size_t *rank)
{
    size_t low = 0;

    for (size_t left = set.count; left > 1; left -= left / 2)
        low += value_at(set, low + left / 2) <= value ? left / 2 : 0;
    *rank = low + (set.count && value_at(set, low) < value);
    return set.count && value_at(set, low) == value;
}

size_t intset_count(const struct entry *entry)
{
    return intset_of(entry).count;
}

int64_t intset_at(const struct entry *entry, size_t rank)
{
    return value_at(intset_of(entry), rank);
}

bool intset_contains(const struct entry *entry, int64_t value)
{
    size_t rank;

    return search(intset_of(entry), value, &rank);
}

void intset_each(const struct entry *entry, pair_visitor *visit, void *context)
{
    struct intset set = intset_of(entry);

    for (size_t rank = 0; rank < set.count; rank++)
        visit(context, &(struct pair){.name = atom_of_integer(value_at(set, rank))});
}

static int compare(const void *a, const void *b)
{
    int64_t first = *(const int64_t *)a;
    int64_t second = *(const int64_t *)b;

    return (first > second) - (first < second);
}

void intset_assign(struct key *key, int64_t *values, size_t count, int64_t deadline)
{
    size_t in_order = 1;

    while (in_order < count && values[in_order - 1] < values[in_order])
        in_order++;
    if (in_order < count)
        qsort(values, count, sizeof *values, compare);

    size_t width = compact_size(values[0]);
    if (width < compact_size(values[count - 1]))
        width = compact_size(values[count - 1]);

    char *body = key_put(key, KIND_SET_INTEGERS, 1 + count * width, deadline);
    body[0] = (char)width;
    for (size_t rank = 0; rank < count; rank++)
        compact_write(body + 1 + rank * width, values[rank], width);
}

static struct intset widen(struct key *key, struct intset set, size_t width)
{
    char *body = key_resize(key, KIND_SET_INTEGERS, 1 + set.count * width);

    /* From the back, so that no value is overwritten before it is read. */
    set.values = body + 1;
    for (size_t rank = set.count; rank--;)
        compact_write(body + 1 + rank * width, value_at(set, rank), width);
    body[0] = (char)width;
    return intset_of(key->entry);
}

bool intset_add(struct key *key, int64_t value)
{
    size_t width = compact_size(value);
    size_t rank;

    if (!key->entry) {
        intset_assign(key, &value, 1, NO_DEADLINE);
        return true;
    }

    struct intset set = intset_of(key->entry);
    if (search(set, value, &rank))
        return false;
    if (width > set.width)
        set = widen(key, set, width);
    compact_write(key_splice(key, KIND_SET_INTEGERS, 1 + rank * set.width, 0, set.width), value,
                  set.width);
    return true;
}

bool intset_remove(struct key *key, int64_t value)
{
    struct intset set = intset_of(key->entry);
    size_t rank;

    if (!search(set, value, &rank))
        return false;
    key_splice(key, KIND_SET_INTEGERS, 1 + rank * set.width, set.width, 0);
    return true;
}
