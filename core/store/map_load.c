/* Makes a whole map at once. The positions are cut into equal *bins*, and the members of each are
 * measured, so that its bucket is allocated once and never split. The few members that overflow a
 * bin or are outsiders are put in the usual way afterwards. */
#include "core/store/map_tree.h"

enum {
    MEAN_COUNT = BUCKET_COUNT_LIMIT * 11 / 16,
    MEAN_SIZE = BUCKET_SIZE_LIMIT * 5 / 8,
};

#define LEFT_OVER UINT32_MAX

struct seat {
    uint32_t bin;    /* or LEFT_OVER */
    uint16_t offset; /* of its record */
    uint8_t index;
    uint8_t tag;
};

/* Until it has a bucket, a bin's slot has no address, and its size is that of the records alone. */
struct load {
    struct bytes run;
    bool has_values;
    struct seat *seats; /* one for each member */
    struct part *bins;
    size_t bin_count;
};

/* Returns the next member. */
static const char *read_pair(const struct load *load, const char *at, struct pair *pair)
{
    *pair = (struct pair){.name = atom_read(at)};
    if (load->has_values) {
        at = element_skip(at);
        pair->value = atom_read(at);
    }
    return element_skip(at);
}

static const char *skip_pair(const struct load *load, const char *at)
{
    return element_skip(load->has_values ? element_skip(at) : at);
}

static bool is_outsider(struct atom atom)
{
    return atom.text && atom.len > BUCKET_INSIDE_LIMIT;
}

static void find_seats(const struct load *load, const struct store *store)
{
    struct seat *seat = load->seats;

    for (const char *at = load->run.data; at < load->run.data + load->run.len; seat++) {
        struct pair pair;
        size_t size = (size_t)(read_pair(load, at, &pair) - at);
        struct name_hash hash = bucket_hash(store, pair.name);
        uint32_t number = (uint32_t)(hash.position * (uint64_t)load->bin_count / POSITION_END);
        struct part *bin = &load->bins[number];
        size_t offset = part_size(bin->slot);

        at += size;
        if (is_outsider(pair.name) || is_outsider(pair.value) || bin->count == BUCKET_COUNT_LIMIT ||
            offset + size + bin->count >= BUCKET_SIZE_LIMIT) {
            seat->bin = LEFT_OVER;
            continue;
        }
        *seat = (struct seat){number, (uint16_t)offset, (uint8_t)bin->count++, hash.tag};
        bin->slot += (uint64_t)size << PART_SIZE_SHIFT;
    }
}

static void fill_buckets(const struct load *load, struct map *map, struct heap *heap)
{
    const struct seat *seat = load->seats;

    for (size_t i = 0; i < load->bin_count; i++) {
        struct part *bin = &load->bins[i];

        bin->slot = part_resize(map, heap, 0, part_size(bin->slot) + bin->count);
        bin->low = (uint32_t)((i * POSITION_END + load->bin_count - 1) / load->bin_count);
    }
    for (const char *at = load->run.data; at < load->run.data + load->run.len; seat++) {
        size_t size = (size_t)(skip_pair(load, at) - at);

        if (seat->bin != LEFT_OVER) {
            struct part bucket = load->bins[seat->bin];
            char *data = part_data(bucket.slot);

            memcpy(data + seat->offset, at, size);
            data[part_size(bucket.slot) - bucket.count + seat->index] = (char)seat->tag;
        }
        at += size;
    }
}

static void build_tree(const struct load *load, struct map *map, struct heap *heap)
{
    size_t count = 0;

    for (size_t i = 0; i < load->bin_count; i++)
        if (load->bins[i].count)
            load->bins[count++] = load->bins[i];
    if (count)
        tree_build(map, heap, load->bins, count);
}

/* Only a member whose tag has come before in its bucket can be a repeat. */
static bool has_repeat(const struct map *map, struct part bucket)
{
    const uint8_t *tags = (uint8_t *)part_data(bucket.slot) + part_size(bucket.slot) - bucket.count;
    uint64_t seen[4] = {0};

    for (size_t i = 0; i < bucket.count; i++) {
        uint64_t bit = UINT64_C(1) << tags[i] % 64;

        if (seen[tags[i] / 64] & bit &&
            bucket_find(map, bucket, bucket_at(map, bucket, i).name, tags[i]).index != i)
            return true;
        seen[tags[i] / 64] |= bit;
    }
    return false;
}

static enum put_result put_the_rest(const struct load *load, size_t count, struct map *map,
                                    struct store *store)
{
    enum put_result result = PUT_ADDED;
    const char *at = load->run.data;

    for (const struct seat *seat = load->seats; map->count < count && result == PUT_ADDED; seat++) {
        struct pair pair;

        at = read_pair(load, at, &pair);
        if (seat->bin == LEFT_OVER)
            result = map_put(map, store, &pair);
    }
    return result;
}

enum put_result map_load(struct map *map, struct store *store, struct bytes run, size_t count)
{
    size_t by_count = count / MEAN_COUNT;
    size_t by_size = (run.len + count) / MEAN_SIZE;
    size_t bins = by_size > count ? count : by_size > by_count ? by_size : by_count;
    struct load load = {.run = run, .has_values = map->has_values, .bin_count = bins + 1};
    size_t size = load.bin_count * sizeof *load.bins + count * sizeof *load.seats;

    load.bins = count < UINT32_MAX ? heap_alloc_pinned(store->heap, size) : NULL;
    if (!load.bins)
        return PUT_FAILED;
    memset(load.bins, 0, load.bin_count * sizeof *load.bins);
    load.seats = (struct seat *)(load.bins + load.bin_count);
    find_seats(&load, store);
    fill_buckets(&load, map, store->heap);

    bool repeats = false;
    for (size_t i = 0; i < load.bin_count; i++)
        repeats |= load.bins[i].count && has_repeat(map, load.bins[i]);
    build_tree(&load, map, store->heap);

    enum put_result result = repeats ? PUT_PRESENT : put_the_rest(&load, count, map, store);
    heap_free_pinned(store->heap, load.bins, size);
    if (result != PUT_ADDED)
        map_clear(map, store);
    return result;
}
