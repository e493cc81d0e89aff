#include "doctor/collect/layout.h"

#include <string.h>

enum {
    OBJECT = 16,
    TABLE_ENTRY = 24,
    DEADLINE = 8,
    SKIPLIST_NODE = 44, /* with the mean number of levels */
    MERGED_FIELD_LIMIT = 128,
    LISTPACK_HEADER = 7,
    QUICKLIST_HEADERS = 80, /* the list's and one node's */
    QUICKLIST_NODE = 8192,
    SPREAD_HEADERS = 192, /* about what a table takes before its elements */
    LEAST_PER_ELEMENT = 40,

    SNUG_HEADER = 4,
    SNUG_DEADLINE = 6,
    SNUG_BLOB = 13,
    SNUG_ROOT = 32,
    SNUG_ZSET_ROOT = 288,
    SNUG_BUCKET = 1024,
    SNUG_LEAF = 4096,
    SNUG_CHUNK = 14336,
    SNUG_INSIDE_LIMIT = 255, /* a longer element has its own allocation */

    /* The key's own allocations come after those of its elements. */
    ELEMENT_BLOCKS = KEY_BLOCKS - 4,
};

static bool is_valkey_at_least(const struct snapshot *snapshot, const char *version)
{
    return strverscmp(snapshot->words[W_VALKEY_VERSION], version) >= 0;
}

static void learn_limits(struct layout *layout, const struct snapshot *snapshot)
{
    const double *figures = snapshot->figures;
    double set_default = snapshot_is_at_least(snapshot, 7, 2) ? 128 : 0;

    layout->pack_entries[KEY_HASH] = known_or(figures[F_HASH_PACK_ENTRIES], 128);
    layout->pack_entries[KEY_ZSET] = known_or(figures[F_ZSET_PACK_ENTRIES], 128);
    layout->pack_entries[KEY_SET] = known_or(figures[F_SET_PACK_ENTRIES], set_default);
    layout->pack_value[KEY_HASH] = known_or(figures[F_HASH_PACK_VALUE], 64);
    layout->pack_value[KEY_ZSET] = known_or(figures[F_ZSET_PACK_VALUE], 64);
    layout->pack_value[KEY_SET] = known_or(figures[F_SET_PACK_VALUE], 64);
}

void layout_init(struct layout *layout, const struct snapshot *snapshot)
{
    enum flavour flavour = snapshot_flavour(snapshot);
    const char *allocator = snapshot->words[W_ALLOCATOR];

    /* The servers' own jemalloc has a quantum of 8, and a distribution's has 16. */
    *layout = (struct layout){
        .quantum = flavour == FLAVOUR_SNUG || snapshot->bin_count > 0 ? 16 : 8,
        .classes = !allocator[0] || strstr(allocator, "jemalloc"),
        .embed_limit = 64,
    };
    for (size_t i = 0; i < snapshot->bin_count; i++)
        if (snapshot->bins[i].size > 8 && fmod(snapshot->bins[i].size, 16) == 8)
            layout->quantum = 8;
    if (snapshot->figures[F_QUANTUM] == 8 || snapshot->figures[F_QUANTUM] == 16)
        layout->quantum = snapshot->figures[F_QUANTUM];
    learn_limits(layout, snapshot);

    if (flavour == FLAVOUR_SNUG) {
        layout->style = LAYOUT_SNUG;
        layout->embed_limit = 5120;
    } else if (flavour == FLAVOUR_VALKEY && is_valkey_at_least(snapshot, "8.1")) {
        layout->style = LAYOUT_TOGETHER;
        layout->merges_fields = true;
        layout->deadlines_unpack = is_valkey_at_least(snapshot, "9.0");
        layout->embed_limit = is_valkey_at_least(snapshot, "9.1") ? 128 : 64;
        layout->embed_gain = is_valkey_at_least(snapshot, "9.1") ? 8 : 0;
    } else if (flavour == FLAVOUR_REDIS && snapshot_is_at_least(snapshot, 8, 2)) {
        layout->style = LAYOUT_TOGETHER;
        layout->merges_fields = snapshot_is_at_least(snapshot, 8, 6);
    }
}

/* The distance between the classes around a size: four to each doubling. */
static uint64_t class_step(const struct layout *layout, uint64_t size)
{
    uint64_t step = size <= 8 ? 8 : UINT64_C(1) << (61 - __builtin_clzll(size - 1));

    return size > 8 && (double)step < layout->quantum ? (uint64_t)layout->quantum : step;
}

double layout_class(const struct layout *layout, double size)
{
    if (!layout->classes || !(size >= 1))
        return size;
    uint64_t step = class_step(layout, (uint64_t)size);
    return (double)(((uint64_t)size + step - 1) & ~(step - 1));
}

double layout_overlap(const struct layout *layout)
{
    return layout->style == LAYOUT_APART      ? TABLE_ENTRY + OBJECT
           : layout->style == LAYOUT_TOGETHER ? OBJECT
                                              : 0;
}

static double sds_size(double length)
{
    return length + (length < 256 ? 4 : length < 65536 ? 6 : 10);
}

/* One that is never resized has a header of one byte while it is short. */
static double fixed_sds_size(double length)
{
    return length < 32 ? length + 2 : sds_size(length);
}

static double with_varint(double length)
{
    return length + 1 + (length >= 128) + (length >= 16384);
}

/* Into one of the first `room` blocks: the one of that size, a free one, or else the nearest. */
static void add_block(struct key_facts *facts, size_t room, double size, double count)
{
    struct block *best = facts->blocks;

    for (struct block *block = best; block < facts->blocks + room; block++) {
        if (block->size == 0)
            block->size = size;
        if (fabs(block->size - size) < fabs(best->size - size))
            best = block;
        if (best->size == size)
            break;
    }
    best->count += best->size == size ? count : count * size / best->size;
}

static void add_own(const struct layout *layout, struct sighting *key, double size)
{
    if (size > 0)
        add_block(&key->facts, KEY_BLOCKS, layout_class(layout, size), 1);
}

static void add_part(const struct layout *layout, struct sighting *key, double size)
{
    add_block(&key->facts, ELEMENT_BLOCKS, layout_class(layout, size), 1);
}

static double packed_size(const struct layout *layout, double length)
{
    return layout->style == LAYOUT_SNUG ? with_varint(length)
                                        : length + 2 + (length >= 64) + (length >= 126);
}

static void add_element_blocks(const struct layout *layout, struct sighting *key, double name,
                               double value)
{
    double merged = fixed_sds_size(name) + sds_size(value);

    if (layout->style == LAYOUT_SNUG) {
        if (fmax(name, value) > SNUG_INSIDE_LIMIT)
            add_part(layout, key, fmax(name, value));
    } else if (!layout->merges_fields) {
        add_part(layout, key, TABLE_ENTRY);
        add_part(layout, key, fixed_sds_size(name));
        if (key->kind != KEY_SET)
            add_part(layout, key, key->kind == KEY_HASH ? fixed_sds_size(value) : SKIPLIST_NODE);
    } else if (key->kind != KEY_HASH) {
        add_part(layout, key, fixed_sds_size(name) + (key->kind == KEY_ZSET ? SKIPLIST_NODE : 0));
    } else if (merged <= MERGED_FIELD_LIMIT) {
        add_part(layout, key, merged);
    } else {
        add_part(layout, key, sizeof(void *) + sds_size(name));
        add_part(layout, key, sds_size(value));
    }
}

void layout_note_element(const struct layout *layout, struct sighting *key, double name,
                         double value)
{
    key->elements++;
    key->longest = fmax(key->longest, fmax(name, value));
    key->packed_size += packed_size(layout, name) +
                        (key->kind == KEY_HASH ? packed_size(layout, value) : 0) +
                        (key->kind == KEY_ZSET ? 4 : 0);
    if (key->form == FORM_SPREAD && key->kind != KEY_LIST)
        add_element_blocks(layout, key, name, value);
}

bool layout_is_short(const struct layout *layout, const struct sighting *key)
{
    double limit = layout->pack_entries[key->kind];

    /* Without a length, one that is too small to have that many elements. */
    return key->facts.length > 0 ? key->facts.length <= limit
                                 : key->usage > 0 && key->usage < limit * LEAST_PER_ELEMENT;
}

/* What the allocation that a value can share asks for, before the value. */
static double head_size(const struct layout *layout, const struct key_facts *facts)
{
    double name = (double)facts->name_length;

    if (layout->style == LAYOUT_SNUG)
        return SNUG_HEADER + (facts->expires ? SNUG_DEADLINE : 0) + with_varint(name);
    if (layout->style == LAYOUT_APART)
        return OBJECT;
    return OBJECT + 1 + fixed_sds_size(name) + (facts->expires || name >= 128 ? DEADLINE : 0);
}

static void note_rounding(const struct layout *layout, struct key_facts *facts, double asked,
                          double block, double value_size)
{
    double granted = layout_class(layout, asked);

    /* More would be an integer, which takes no room of its own. */
    if (!layout->classes || granted > block || granted <= 8)
        return;
    facts->asked = asked;
    facts->granted = granted;
    facts->class_below = granted - (double)class_step(layout, (uint64_t)granted);
    facts->value_size = value_size;
}

/* `size` is that of the head and the value. Each of these returns what the two really take. */
static double explain_string(const struct layout *layout, struct sighting *key, double size)
{
    struct key_facts *facts = &key->facts;
    bool snug = layout->style == LAYOUT_SNUG;
    double length = facts->length, head = head_size(layout, facts);
    double embedded = head + (snug ? with_varint(length) : sds_size(length) - layout->embed_gain);
    double apart = layout_class(layout, head + (snug ? 1 + SNUG_BLOB : 0));

    if (size == 0)
        size = embedded <= layout->embed_limit
                   ? layout_class(layout, embedded)
                   : apart + layout_class(layout, snug ? length : sds_size(length));
    bool alone = !snug || size == layout_class(layout, size);
    if (size <= apart || (size <= layout->embed_limit && alone)) {
        add_own(layout, key, size);
        if (length > 0)
            note_rounding(layout, facts, embedded, layout_class(layout, size), length);
        return layout_class(layout, size);
    }
    double block = layout_class(layout, size - apart);
    add_own(layout, key, apart);
    add_own(layout, key, block);
    if (length > 0)
        note_rounding(layout, facts, snug ? length : sds_size(length), block, length);
    return apart + block;
}

/* What all the elements would take in one block, with the head. */
static double size_if_packed(const struct layout *layout, const struct sighting *key)
{
    double head = head_size(layout, &key->facts);
    double body = key->elements > 0 ? key->packed_size * key->facts.length / key->elements : 0;

    return layout->style == LAYOUT_SNUG
               ? layout_class(layout, head + with_varint(body))
               : layout_class(layout, head) + layout_class(layout, LISTPACK_HEADER + body);
}

static double explain_packed(const struct layout *layout, struct sighting *key, double size)
{
    size = size > 0 ? size : size_if_packed(layout, key);
    double head = layout_class(layout, head_size(layout, &key->facts));

    if (layout->style == LAYOUT_SNUG || size <= head) {
        add_own(layout, key, size);
        return size;
    }
    /* Redis 6 and 8 count only the bytes in use. */
    double block = layout_class(layout, size - head);
    add_own(layout, key, head);
    add_own(layout, key, block);
    if (block > size - head)
        note_rounding(layout, &key->facts, size - head, block, 0);
    return head + block;
}

static void note_unpacked(const struct layout *layout, struct sighting *key, double size)
{
    struct key_facts *facts = &key->facts;
    double packed = key->elements > 0 ? size_if_packed(layout, key) : size / 2;
    bool unread = facts->length > 0 && key->elements == 0;

    if (!key->detailed || unread || !layout_is_short(layout, key) || packed >= size)
        return;
    facts->packed_bytes = facts->bytes + packed;
    facts->longest_element = key->longest;
    facts->field_deadlines &= layout->deadlines_unpack && key->kind == KEY_HASH &&
                              key->elements > 0 && key->longest <= layout->pack_value[KEY_HASH];
}

/* Bytes that are kept in nodes of some usual size, or in one smaller node. */
static void add_nodes(const struct layout *layout, struct sighting *key, double bytes, double usual,
                      double copies)
{
    if (bytes > 0)
        add_block(&key->facts, KEY_BLOCKS, layout_class(layout, fmin(bytes, usual)),
                  copies * fmax(1, bytes / usual));
}

static void add_snug_nodes(const struct layout *layout, struct sighting *key, double size)
{
    double copies = key->kind == KEY_LIST ? 1 : 1 + key->facts.proxies;
    double entry = layout_class(layout, head_size(layout, &key->facts) + 1 + sizeof(void *));
    double nodes = size - entry - (key->kind == KEY_ZSET ? SNUG_ZSET_ROOT : SNUG_ROOT);

    add_nodes(layout, key, entry, entry, copies);
    if (key->kind == KEY_LIST || key->kind == KEY_ZSET) {
        add_nodes(layout, key, nodes, key->kind == KEY_LIST ? SNUG_CHUNK : SNUG_LEAF, copies);
    } else if (nodes <= SNUG_BUCKET) {
        add_nodes(layout, key, nodes, SNUG_BUCKET, copies);
    } else { /* a bucket that outgrows the limit splits, so most are a little over half of it */
        add_nodes(layout, key, nodes / 2, SNUG_BUCKET * 5. / 8, copies);
        add_nodes(layout, key, nodes / 2, SNUG_BUCKET * 6. / 8, copies);
    }
}

static double explain_spread(const struct layout *layout, struct sighting *key, double size)
{
    struct key_facts *facts = &key->facts;
    double head = layout_class(layout, head_size(layout, facts)), parts = 0;

    for (size_t i = 0; key->elements > 0 && i < ELEMENT_BLOCKS; i++) {
        facts->blocks[i].count *= facts->length / key->elements;
        parts += facts->blocks[i].size * facts->blocks[i].count;
        facts->blocks[i].count *= 1 + facts->proxies;
    }
    if (size == 0)
        size = fmax(SPREAD_HEADERS + parts + facts->length * sizeof(void *) * (parts > 0),
                    size_if_packed(layout, key));
    if (layout->style == LAYOUT_SNUG) {
        /* Elements that were not read may be anywhere. */
        if (key->elements > 0 || key->kind == KEY_LIST)
            add_snug_nodes(layout, key, size - parts);
    } else {
        add_own(layout, key, head);
        if (key->kind == KEY_LIST)
            add_nodes(layout, key, size - head - QUICKLIST_HEADERS, QUICKLIST_NODE, 1);
    }
    note_unpacked(layout, key, size);
    return size;
}

void layout_explain(const struct layout *layout, struct sighting *key)
{
    struct key_facts *facts = &key->facts;
    double name = fixed_sds_size((double)facts->name_length);
    bool apart = layout->style == LAYOUT_APART;

    facts->bytes = apart ? layout_class(layout, name) + TABLE_ENTRY : 0;
    double size = key->usage > 0 ? fmax(key->usage - facts->bytes, 8) : 0;
    if (key->kind == KEY_STRING)
        size = explain_string(layout, key, size);
    else if (key->form == FORM_PACKED)
        size = explain_packed(layout, key, size);
    else
        size = explain_spread(layout, key, size);
    facts->bytes += size;

    if (apart) {
        add_own(layout, key, name);
        add_block(facts, KEY_BLOCKS, layout_class(layout, TABLE_ENTRY), 1 + facts->expires);
    }
}
