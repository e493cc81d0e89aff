#include "core/store/zset_node.h"

#include "core/base/memory.h"
#include "core/base/prefetch.h"
#include "core/store/table_scan.h"

_Static_assert(ZNODE_MOST_BYTES <= UINT16_MAX, "a mark reaches any item");

/* ---- Nodes by number ---- */

/* The numbers are drawn at random, so they need only be spread over the word. */
static uint64_t hash_id(uint32_t id)
{
    return id * UINT64_C(0x9e3779b97f4a7c15);
}

static uint64_t hash_node(const void *node)
{
    return hash_id(((const struct znode *)node)->id);
}

static void prefetch_head(const struct znode *node)
{
    for (size_t offset = 0; offset <= 3 * (size_t)CACHE_LINE; offset += CACHE_LINE)
        __builtin_prefetch((const char *)node + offset);
}

void znode_prefetch_head(const struct znodes *nodes, uint32_t id)
{
    const struct znode *node = table_guess(&nodes->table, hash_id(id));

    if (node)
        prefetch_head(node);
}

void znode_prefetch_whole(const struct znodes *nodes, uint32_t id)
{
    const struct znode *node = table_guess(&nodes->table, hash_id(id));

    if (node)
        znode_prefetch(node);
}

static slot_t *find_slot(const struct znodes *nodes, uint32_t id)
{
    uint64_t hash = hash_id(id);

    for (slot_t *slot = segment_seek(table_place(&nodes->table, hash), (uint16_t)hash);
         *slot && slot_tag(*slot) == (uint16_t)hash; slot++) {
        const struct znode *node = slot_item(*slot);

        prefetch_head(node);
        if (node->id == id)
            return slot;
    }
    return NULL;
}

struct znode *znode_get(const struct znodes *nodes, uint32_t id)
{
    return slot_item(*find_slot(nodes, id));
}

void znodes_init(struct znodes *nodes, struct store *store)
{
    static const struct table_type by_number = {.hash_of = hash_node};

    *nodes = (struct znodes){.store = store, .table = {.type = &by_number}};
}

static void dispose(struct store *store, void *node)
{
    heap_free(store->heap, node, znode_bytes(node));
}

void znodes_clear(struct znodes *nodes)
{
    table_clear(&nodes->table, nodes->store, dispose);
    nodes->bytes = 0;
}

/* One that finds no memory is left out. */
static void adopt_copy(void *context, void *node)
{
    struct znodes *nodes = context;
    void *copy = heap_alloc(nodes->store->heap, znode_bytes(node));

    if (copy)
        table_insert(&nodes->table, nodes->store, hash_node(node),
                     memcpy(copy, node, znode_bytes(node)));
}

bool znodes_copy(struct znodes *copy, struct store *store, const struct znodes *nodes)
{
    znodes_init(copy, store);
    table_scan(&nodes->table, 0, SIZE_MAX, adopt_copy, copy);
    copy->bytes = nodes->bytes;
    if (copy->table.count == nodes->table.count)
        return true;
    znodes_clear(copy);
    return false;
}

struct znode *znode_create(struct znodes *nodes, unsigned height)
{
    struct store *store = nodes->store;
    struct znode *node = must(heap_alloc(store->heap, sizeof *node));

    *node = (struct znode){.height = (uint16_t)height};
    while (!node->id || (nodes->table.count && find_slot(nodes, node->id)))
        node->id = (uint32_t)random_below(&store->random, 1 << ZNODE_ID_BITS);
    table_insert(&nodes->table, store, hash_id(node->id), node);
    nodes->bytes += heap_class_size(store->heap, sizeof *node);
    return node;
}

void znode_free(struct znodes *nodes, struct znode *node)
{
    table_remove(&nodes->table, nodes->store, hash_id(node->id), find_slot(nodes, node->id));
    nodes->bytes -= heap_class_size(nodes->store->heap, znode_bytes(node));
    dispose(nodes->store, node);
}

static bool resize(struct znodes *nodes, struct znode **node, size_t old_bytes, size_t bytes)
{
    struct heap *heap = nodes->store->heap;
    size_t growth = heap_class_size(heap, bytes) - heap_class_size(heap, old_bytes);

    if (!growth)
        return true;

    slot_t *slot = find_slot(nodes, (*node)->id);
    struct znode *resized = heap_resize(heap, *node, old_bytes, bytes);
    if (!resized && bytes > ZNODE_MOST_BYTES)
        return false;
    *node = must(resized);
    slot_assign(slot, resized, 0);
    nodes->bytes += growth;
    return true;
}

void znode_prefetch(const struct znode *node)
{
    size_t bytes = znode_bytes(node);

    prefetch_bytes(node, bytes < ZNODE_MOST_BYTES ? bytes : ZNODE_MOST_BYTES);
}

/* ---- Entries ---- */

static size_t start_of(const struct znode *node, size_t at)
{
    if (node->height)
        return at * sizeof(struct branch);
    return at < node->count ? znode_marks(node)[at].start : node->size;
}

static char *entry_at(const struct znode *node, size_t at)
{
    return (char *)node->rest + znode_marks_size(node, node->count) + start_of(node, at);
}

/* `distance` wraps round to move them back. */
static void shift_marks(struct znode *node, size_t from, size_t to, size_t distance)
{
    struct mark *marks = znode_marks(node);

    if (node->height)
        return;
    for (size_t i = from; i < to; i++)
        marks[i].start = (uint16_t)(marks[i].start + distance);
}

/* Makes room for `count` entries of `size` bytes in all, and returns it. The caller writes their
 * marks too. */
static char *open_gap(struct znodes *nodes, struct znode **link, size_t at, size_t count,
                      size_t size)
{
    size_t marks = znode_marks_size(*link, count);

    if (!resize(nodes, link, znode_bytes(*link), znode_bytes(*link) + marks + size))
        return NULL;

    struct znode *node = *link;
    char *mark = node->rest + znode_marks_size(node, at);
    char *entry = entry_at(node, at);
    memmove(entry + marks + size, entry, node->size - start_of(node, at));
    memmove(mark + marks, mark, (size_t)(entry - mark));
    node->count = (uint16_t)(node->count + count);
    node->size += size;
    shift_marks(node, at + count, node->count, size);
    return entry + marks;
}

void znode_remove(struct znodes *nodes, struct znode **link, size_t at, size_t count)
{
    struct znode *node = *link;
    size_t old_bytes = znode_bytes(node);
    size_t marks = znode_marks_size(node, count);
    size_t size = start_of(node, at + count) - start_of(node, at);
    size_t tail = node->size - start_of(node, at + count);
    char *mark = node->rest + znode_marks_size(node, at);
    char *entry = entry_at(node, at);

    memmove(mark, mark + marks, (size_t)(entry - mark) - marks);
    memmove(entry - marks, entry + size, tail);
    node->count = (uint16_t)(node->count - count);
    node->size -= size;
    shift_marks(node, at, node->count, -size);
    resize(nodes, link, old_bytes, znode_bytes(node));
}

bool znode_insert_items(struct znodes *nodes, struct znode **leaf, size_t at,
                        const struct zset_item *items, const uint64_t *hashes, size_t count)
{
    struct element scores[ZNODE_MOST_ENTRIES];
    size_t start = start_of(*leaf, at);
    size_t size = 0;

    for (size_t i = 0; i < count; i++) {
        scores[i] = zset_score_element(items[i].score);
        size += element_size(&scores[i]) + items[i].member.len;
    }

    char *gap = open_gap(nodes, leaf, at, count, size);
    if (!gap)
        return false;

    char *next = gap;
    for (size_t i = 0; i < count; i++) {
        znode_marks(*leaf)[at + i] =
            (struct mark){(uint16_t)(start + (size_t)(next - gap)), (uint8_t)hashes[i]};
        next = mempcpy(element_write(next, &scores[i]), items[i].member.data, items[i].member.len);
    }
    return true;
}

void znode_insert_branch(struct znodes *nodes, struct znode **inner, size_t at,
                         struct branch branch)
{
    memcpy(must(open_gap(nodes, inner, at, 1, sizeof branch)), &branch, sizeof branch);
}

void znode_copy(struct znodes *nodes, struct znode **to, size_t at, const struct znode *from,
                size_t first)
{
    size_t count = from->count - first;
    size_t size = from->size - start_of(from, first);
    size_t distance = start_of(*to, at) - start_of(from, first);

    memcpy(must(open_gap(nodes, to, at, count, size)), entry_at(from, first), size);
    memcpy((*to)->rest + znode_marks_size(from, at), from->rest + znode_marks_size(from, first),
           znode_marks_size(from, count));
    shift_marks(*to, at, at + count, distance);
}

double znode_first_score(const struct znode *node)
{
    return node->height ? znode_branches(node)->score : zset_score_read(entry_at(node, 0));
}

struct branch znode_branch(const struct znode *node)
{
    struct branch branch = {znode_first_score(node), node->id, node->height ? 0 : node->count};

    for (size_t i = 0; node->height && i < node->count; i++)
        branch.items += znode_branches(node)[i].items;
    return branch;
}
