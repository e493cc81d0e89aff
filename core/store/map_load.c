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
    struct seat *seats; /* one for each member */
    struct part *bins;
    size_t bin_count;
};

static void find_seats(const struct load *load, const struct store *store)
{
    struct seat *seat = load->seats;

    for (const char *at = load->run.data; at < load->run.data + load->run.len; seat++) {
        struct atom name = atom_read(at);
        struct name_hash hash = bucket_hash(store, name);
        uint32_t number = (uint32_t)(hash.position * (uint64_t)load->bin_count / POSITION_END);
        struct part *bin = &load->bins[number];
        size_t offset = part_size(bin->slot);
        size_t size = (size_t)(element_skip(at) - at);

        at += size;
        if ((name.text && name.len > BUCKET_INSIDE_LIMIT) || bin->count == BUCKET_COUNT_LIMIT ||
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
        size_t size = (size_t)(element_skip(at) - at);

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

static bool put_the_rest(const struct load *load, size_t count, struct map *map,
                         struct store *store)
{
    const char *at = load->run.data;

    for (const struct seat *seat = load->seats; map->count < count; seat++, at = element_skip(at))
        if (seat->bin == LEFT_OVER &&
            map_put(map, store, &(struct pair){.name = atom_read(at)}) == PUT_FAILED)
            return false;
    return true;
}

bool map_load(struct map *map, struct store *store, struct bytes run, size_t count)
{
    size_t by_count = count / MEAN_COUNT;
    size_t by_size = (run.len + count) / MEAN_SIZE;
    size_t bins = by_size > count ? count : by_size > by_count ? by_size : by_count;
    struct load load = {.run = run, .bin_count = bins + 1};
    size_t size = load.bin_count * sizeof *load.bins + count * sizeof *load.seats;

    load.bins = count < UINT32_MAX ? heap_alloc_pinned(store->heap, size) : NULL;
    if (!load.bins)
        return false;
    memset(load.bins, 0, load.bin_count * sizeof *load.bins);
    load.seats = (struct seat *)(load.bins + load.bin_count);
    find_seats(&load, store);
    fill_buckets(&load, map, store->heap);
    build_tree(&load, map, store->heap);

    bool loaded = put_the_rest(&load, count, map, store);
    heap_free_pinned(store->heap, load.bins, size);
    if (!loaded)
        map_clear(map, store);
    return loaded;
}
