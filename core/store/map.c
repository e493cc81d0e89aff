#include "core/store/map.h"

#include "core/store/map_tree.h"

enum {
    PREFETCH_AHEAD = 2, /* buckets */
    COST_BUCKET = 300,  /* nanoseconds to look through one, roughly */
};

struct search {
    struct path path;
    struct part bucket;
    struct record record;
    uint8_t tag;
};

static bool find(const struct map *map, const struct store *store, struct atom name,
                 struct search *search)
{
    struct name_hash hash = bucket_hash(store, name);

    search->tag = hash.tag;
    tree_find(map, hash.position, &search->path);
    search->bucket = place_part(&search->path.levels[0]);
    search->record = bucket_find(map, search->bucket, name, hash.tag);
    return search->record.at != NULL;
}

static void prefetch_ahead(const struct place *parent, const struct place *bucket)
{
    struct node node = node_of(*parent->slot);

    if (bucket->index + PREFETCH_AHEAD < node.children)
        bucket_prefetch(node_child(node, bucket->index + PREFETCH_AHEAD));
}

bool map_get(const struct map *map, const struct store *store, struct atom name, struct atom *value)
{
    struct search search;

    if (!find(map, store, name, &search))
        return false;
    if (value)
        *value = map->has_values ? bucket_value(search.record) : atom_of_integer(0);
    return true;
}

bool map_get_deadline(const struct map *map, const struct store *store, struct atom name,
                      int64_t *deadline)
{
    struct search search;

    if (!find(map, store, name, &search))
        return false;
    *deadline = bucket_deadline(search.bucket, search.record.index);
    return true;
}

bool map_has_near(const struct map *map, const struct store *store, struct atom name,
                  struct map_finger *finger)
{
    struct name_hash hash = bucket_hash(store, name);

    if (hash.position < finger->low || hash.position >= finger->end) {
        struct path path;
        const struct place *place = &path.levels[0];

        tree_find(map, hash.position, &path);
        *finger = (struct map_finger){*place->slot, place->low, *place->count, place->end};
    }

    struct part bucket = {.slot = finger->slot, .count = finger->count};
    return bucket_find(map, bucket, name, hash.tag).at != NULL;
}

enum put_result map_put(struct map *map, struct store *store, const struct pair *pair)
{
    struct search search;
    bool present = find(map, store, pair->name, &search);

    if (present && !map->has_values)
        return PUT_PRESENT;
    if (present ? !bucket_assign(map, store->heap, &search.bucket, search.record, pair->value)
                : map->count == UINT32_MAX ||
                      !bucket_add(map, store->heap, &search.bucket, pair, search.tag))
        return PUT_FAILED;
    if (pair->deadline != SAME_FIELD_DEADLINE && (pair->deadline || map->first_deadline))
        bucket_set_deadline(map, store->heap, &search.bucket,
                            present ? search.record.index : search.bucket.count - 1,
                            pair->deadline);
    tree_update(map, store, &search.path, search.bucket);
    return present ? PUT_PRESENT : PUT_ADDED;
}

bool map_remove(struct map *map, struct store *store, struct atom name)
{
    struct search search;

    if (!find(map, store, name, &search))
        return false;
    bucket_remove(map, store->heap, &search.bucket, search.record);
    tree_update(map, store, &search.path, search.bucket);
    return true;
}

void map_set_deadline(struct map *map, struct store *store, struct atom name, int64_t deadline)
{
    struct search search;

    find(map, store, name, &search);
    bucket_set_deadline(map, store->heap, &search.bucket, search.record.index, deadline);
    tree_update(map, store, &search.path, search.bucket);
}

static void show_if_due(void *context, const struct pair *pair)
{
    const struct field_expiry *expiry = context;

    if (field_deadline_before(pair->deadline, expiry->now))
        expiry->visit(expiry->context, pair);
}

size_t map_expire(struct map *map, struct store *store, const struct field_expiry *expiry)
{
    int64_t now = expiry->now;
    size_t before = map->count;
    struct path path;

    while (before - map->count < expiry->limit && field_deadline_before(map->first_deadline, now)) {
        tree_find_due(map, now, &path);

        struct part bucket = place_part(&path.levels[0]);
        if (map->height)
            prefetch_ahead(&path.levels[1], &path.levels[0]);
        if (expiry->visit)
            bucket_each(map, bucket, show_if_due, (void *)expiry);
        bucket_expire(map, store->heap, &bucket, now);
        tree_update(map, store, &path, bucket);
    }
    return before - map->count;
}

void map_clear(struct map *map, struct store *store)
{
    tree_free(map, store->heap);
    *map = (struct map){.has_values = map->has_values};
}

void map_fill(void *context, const struct pair *pair)
{
    struct map_filler *filler = context;

    if (!filler->failed)
        filler->failed = map_put(filler->map, filler->store, pair) == PUT_FAILED;
}

bool map_copy(struct map *copy, struct store *store, const struct map *map)
{
    if (tree_copy(copy, store->heap, map))
        return true;
    map_clear(copy, store);
    return false;
}

uint32_t map_position(const struct store *store, struct atom name)
{
    return bucket_hash(store, name).position;
}

void map_prefetch(const struct map *map, uint32_t position)
{
    struct path path;

    tree_find(map, position, &path);
}

struct pair map_at(const struct map *map, size_t rank)
{
    struct part bucket = tree_select(map, &rank);

    return bucket_at(map, bucket, rank);
}

uint64_t map_scan(const struct map *map, uint64_t cursor, size_t wanted, pair_visitor *visit,
                  void *context)
{
    uint32_t position = (uint32_t)cursor;
    size_t found = 0;
    struct path path;

    do {
        tree_find(map, position, &path);

        struct part bucket = place_part(&path.levels[0]);
        found += bucket.count;
        if (map->height && found < wanted)
            prefetch_ahead(&path.levels[1], &path.levels[0]);
        bucket_each(map, bucket, visit, context);
        position = (uint32_t)path.levels[0].end;
    } while (position && found < wanted);
    return position;
}

/* Moves `*cursor` past the bucket, unless the slice ends before its outsiders do. False when the
 * slice has ended. */
static bool visit_outsiders(const struct place *bucket, uint64_t *cursor, struct mover *mover)
{
    if (!bucket_defrag(place_part(bucket), mover))
        return false;
    *cursor = bucket->end;
    return mover_spend(mover, COST_BUCKET);
}

/* Shows the children of a lowest node from the cursor on, and advances that. */
static void visit_buckets(const struct place *parent, uint64_t *cursor, struct mover *mover)
{
    struct node node = node_of(*parent->slot);
    size_t first = tree_search(parent, (uint32_t)*cursor);

    if (!mover_visit(mover, node.slots + first, node.children - first))
        return;
    for (size_t i = first; i < node.children; i++) {
        if (!(node.slots[i] & PART_HAS_OUTSIDERS))
            continue;

        struct place bucket = tree_child(parent, i);
        prefetch_ahead(parent, &bucket);
        if (!visit_outsiders(&bucket, cursor, mover))
            return;
    }
    *cursor = parent->end;
}

bool map_defrag(struct map *map, uint64_t *cursor, struct mover *mover)
{
    struct place place = tree_root(map);

    *cursor %= POSITION_END;
    for (size_t level = map->height;; level--) {
        if (!mover_visit(mover, place.slot, 1))
            return true;
        if (level <= 1)
            break;
        place = tree_child(&place, tree_search(&place, (uint32_t)*cursor));
    }
    if (map->height)
        visit_buckets(&place, cursor, mover);
    else if (map->root & PART_HAS_OUTSIDERS)
        visit_outsiders(&place, cursor, mover);
    else
        *cursor = POSITION_END;
    return *cursor != POSITION_END;
}
