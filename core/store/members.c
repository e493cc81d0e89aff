#include "core/store/members.h"

#include "core/base/memory.h"
#include "core/store/digest.h"
#include "core/store/intset.h"
#include "core/store/lookahead.h"
#include "core/store/packed.h"

enum {
    PREFETCH_BATCH = 8,
    /* A smaller map is likely to be in the processor's cache, or soon will be. */
    PREFETCH_FROM_BYTES = 256 * 1024,
};

/* ---- Packed ---- */

/* Elements to a member. */
static size_t stride_of(enum kind kind)
{
    return kind == KIND_HASH_PACKED_TIMED ? 3 : kind == KIND_HASH_PACKED ? 2 : 1;
}

struct bytes members_run(const struct entry *entry)
{
    struct bytes run = packed_of(entry).run;

    if (entry->kind == KIND_HASH_PACKED_TIMED)
        run.len -= FIELD_DEADLINE_SIZE;
    return run;
}

/* Returns the next member. */
static inline const char *read_pair(const char *at, size_t stride, struct pair *pair)
{
    *pair = (struct pair){.name = atom_read(at)};
    if (stride > 1) {
        at = element_skip(at);
        pair->value = atom_read(at);
    }
    if (stride > 2) {
        at = element_skip(at);
        element_read_integer(at, &pair->deadline);
    }
    return element_skip(at);
}

static const char *find_packed(const struct entry *entry, struct atom name)
{
    struct element element = atom_element(name);

    return element_find(members_run(entry), &element, stride_of(entry->kind));
}

enum put_result members_put_packed(struct key *key, enum kind kind, const struct pair *pair)
{
    size_t stride = stride_of(kind);
    struct element name = atom_element(pair->name);
    struct element value =
        stride > 1 ? atom_element(pair->value) : (struct element){.text = {"", 0}};
    struct bytes run = key->entry ? members_run(key->entry) : (struct bytes){"", 0};
    size_t count = key->entry ? packed_count(key->entry) : 0;
    const char *found = element_find(run, &name, stride);

    if (!found) {
        struct element none = element_of_integer(NO_FIELD_DEADLINE);
        size_t size =
            element_size(&name) + element_size(&value) + (stride > 2 ? element_size(&none) : 0);
        char *gap = packed_splice(key, kind, run.len, 0, size, count + 1);

        gap = element_write(element_write(gap, &name), &value);
        if (stride > 2)
            element_write(gap, &none);
        return PUT_ADDED;
    }
    if (stride > 1) {
        const char *old = element_skip(found);
        char *gap = packed_splice(key, kind, (size_t)(old - run.data),
                                  (size_t)(element_skip(old) - old), element_size(&value), count);

        element_write(gap, &value);
    }
    return PUT_PRESENT;
}

static bool remove_packed(struct key *key, struct atom name)
{
    const char *found = find_packed(key->entry, name);
    struct packed packed = packed_of(key->entry);
    struct pair pair;

    if (!found)
        return false;

    const char *next = read_pair(found, stride_of(key->entry->kind), &pair);
    packed_splice(key, key->entry->kind, (size_t)(found - packed.run.data), (size_t)(next - found),
                  0, packed.count - 1);
    return true;
}

/* ---- Large ---- */

static void adopt(struct key *key, enum kind kind, const struct map *map, int64_t deadline)
{
    struct map *root = must(heap_alloc(key_store(key)->heap, sizeof *root));

    *root = *map;
    key_put(key, kind, sizeof(void *), deadline);
    value_set_root(key->entry, root);
}

enum put_result members_load(struct key *key, enum kind kind, struct bytes run, size_t count,
                             int64_t deadline)
{
    struct map map = {.has_values = kind != KIND_SET_LARGE};
    enum put_result result = map_load(&map, key_store(key), run, count);

    if (result == PUT_ADDED)
        adopt(key, kind, &map, deadline);
    return result;
}

enum put_result members_put_large(struct key *key, enum kind kind, const struct pair *pair)
{
    struct store *store = key_store(key);

    if (members_are_large(key->entry))
        return map_put(value_root(key->entry), store, pair);

    struct map map = {.has_values = kind != KIND_SET_LARGE};
    struct map_filler filler = {.map = &map, .store = store};
    members_each(key->entry, map_fill, &filler);

    enum put_result result = filler.failed ? PUT_FAILED : map_put(&map, store, pair);
    if (result == PUT_FAILED)
        map_clear(&map, store);
    else
        adopt(key, kind, &map, key_deadline(key));
    return result;
}

void members_prefetch(const struct store *store, const struct entry *entry,
                      const struct bytes *names, size_t count, size_t step, size_t i)
{
    if (count <= step || !members_are_large(entry) || i % (step * PREFETCH_BATCH))
        return;

    const struct map *map = value_root(entry);
    if (map->bytes < PREFETCH_FROM_BYTES)
        return;
    for (size_t end = i + step * PREFETCH_BATCH; i < end && i < count; i += step)
        map_prefetch(map, map_position(store, atom_of(names[i])));
}

/* ---- Any ---- */

size_t members_count(const struct entry *entry)
{
    if (!entry)
        return 0;
    if (members_are_large(entry))
        return ((const struct map *)value_root(entry))->count;
    return entry->kind == KIND_SET_INTEGERS ? intset_count(entry) : packed_count(entry);
}

bool members_get(const struct store *store, const struct entry *entry, struct atom name,
                 struct atom *value)
{
    struct pair pair = {0};

    if (!entry)
        return false;
    if (members_are_large(entry))
        return map_get(value_root(entry), store, name, value);
    if (entry->kind != KIND_SET_INTEGERS) {
        const char *found = find_packed(entry, name);

        if (!found)
            return false;
        read_pair(found, stride_of(entry->kind), &pair);
    } else if (name.text || !intset_contains(entry, name.integer)) {
        return false;
    }
    if (value)
        *value = pair.value;
    return true;
}

uint64_t members_scan(const struct entry *entry, uint64_t cursor, size_t wanted,
                      pair_visitor *visit, void *context)
{
    if (!entry)
        return 0;
    if (members_are_large(entry))
        return map_scan(value_root(entry), cursor, wanted, visit, context);
    if (entry->kind == KIND_SET_INTEGERS) {
        intset_each(entry, visit, context);
        return 0;
    }

    struct bytes run = members_run(entry);
    struct pair pair;
    for (const char *at = run.data; at < run.data + run.len;) {
        at = read_pair(at, stride_of(entry->kind), &pair);
        visit(context, &pair);
    }
    return 0;
}

struct pair members_at(const struct entry *entry, size_t rank)
{
    if (members_are_large(entry))
        return map_at(value_root(entry), rank);
    if (entry->kind == KIND_SET_INTEGERS)
        return (struct pair){.name = atom_of_integer(intset_at(entry, rank))};

    const char *at = packed_of(entry).run.data;
    struct pair pair;
    for (rank *= stride_of(entry->kind); rank; rank--)
        at = element_skip(at);
    read_pair(at, stride_of(entry->kind), &pair);
    return pair;
}

bool members_remove(struct key *key, struct atom name)
{
    if (!key->entry)
        return false;
    if (members_are_large(key->entry))
        return map_remove(value_root(key->entry), key_store(key), name);
    if (key->entry->kind == KIND_SET_INTEGERS)
        return !name.text && intset_remove(key, name.integer);
    return remove_packed(key, name);
}

/* ---- As kinds of value ---- */

const char *members_encoding(const struct entry *entry)
{
    if (members_are_large(entry))
        return "hashtable";
    if (entry->kind == KIND_HASH_PACKED_TIMED)
        return "listpackex";
    return entry->kind == KIND_SET_INTEGERS ? "intset" : "listpack";
}

static void digest_pair(void *sum, const struct pair *pair)
{
    char room[INTEGER_TEXT_SIZE];
    struct digest part = {0};

    digest_append(&part, atom_bytes(pair->name, room));
    digest_append(&part, atom_bytes(pair->value, room));
    if (pair->deadline)
        digest_append(&part, bytes_of("deadline"));
    digest_add(sum, &part);
}

void members_digest(const struct entry *entry, struct digest *digest)
{
    members_each(entry, digest_pair, digest);
}

size_t members_bytes(const struct store *store, const struct entry *entry)
{
    const struct map *map = value_root(entry);

    return heap_class_size(store->heap, sizeof *map) + map->bytes;
}

void members_release(struct store *store, struct entry *entry)
{
    struct map *map = value_root(entry);

    map_clear(map, store);
    heap_free(store->heap, map, sizeof *map);
}

void *members_copy(struct store *store, const struct entry *entry)
{
    struct map copy;

    if (!map_copy(&copy, store, value_root(entry)))
        return NULL;
    return memcpy(must(heap_alloc(store->heap, sizeof copy)), &copy, sizeof copy);
}

bool members_defrag(void *root, uint64_t *cursor, struct mover *mover)
{
    return map_defrag(root, cursor, mover);
}

void members_step(const struct store *store, const void *root, struct hint *hint, unsigned step)
{
    if (step == 0) {
        hint->hash = map_position(store, atom_of(*hint->member));
        map_prefetch_node(root, (uint32_t)hint->hash);
    } else if (step == 1) {
        map_prefetch(root, (uint32_t)hint->hash);
    }
}
