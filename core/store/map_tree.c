#include "core/store/map_tree.h"

#include "core/base/prefetch.h"

_Static_assert(sizeof(struct part) == sizeof(uint64_t) + sizeof(struct span),
               "a node takes one part's size for each child");

enum {
    /* How many children around an interpolated guess are searched first. */
    WINDOW = 8
};

/* ---- Searching ---- */

/* The last of `count` children from `first` on that starts at or before the position. */
static size_t bisect(struct node node, size_t first, size_t count, uint32_t position)
{
    for (; count > 1; count -= count / 2)
        first += node.spans[first + count / 2].low <= position ? count / 2 : 0;
    return first;
}

static inline size_t interpolate(struct place parent, uint32_t position)
{
    float share = (float)(position - parent.low) / (float)(int64_t)(parent.end - parent.low);

    return (uint32_t)(share * (float)(uint32_t)node_of(*parent.slot).children);
}

/* Inlined so that the way down stays in registers. */
__attribute__((always_inline)) static inline size_t search(struct place parent, uint32_t position)
{
    struct node node = node_of(*parent.slot);

    if (node.children <= WINDOW)
        return bisect(node, 0, node.children, position);

    size_t guess = interpolate(parent, position);
    size_t first = guess > WINDOW / 2 ? guess - WINDOW / 2 : 0;
    first = first < node.children - WINDOW ? first : node.children - WINDOW;
    __builtin_prefetch(&node.slots[guess]);

    /* The guess is far out only where members have come or gone in scan order. */
    if ((first && node.spans[first].low > position) ||
        (first + WINDOW < node.children && node.spans[first + WINDOW].low <= position))
        return bisect(node, 0, node.children, position);
    return bisect(node, first, WINDOW, position);
}

size_t tree_search(const struct place *parent, uint32_t position)
{
    return search(*parent, position);
}

void tree_find(const struct map *map, uint32_t position, struct path *path)
{
    struct place place = tree_root(map);

    for (size_t level = map->height; level; level--) {
        size_t index = search(place, position);

        path->levels[level] = place;
        place = tree_child(&place, index);
    }
    path->levels[0] = place;
    bucket_prefetch(place_part(&place));
}

void map_prefetch_node(const struct map *map, uint32_t position)
{
    struct place place = tree_root(map);

    if (!map->height)
        return;
    for (size_t level = map->height; level > 1; level--)
        place = tree_child(&place, search(place, position));

    struct node node = node_of(*place.slot);
    size_t guess = interpolate(place, position);
    __builtin_prefetch(&node.slots[guess]);
    prefetch_bytes(&node.spans[guess] - WINDOW / 2, (WINDOW + 1) * sizeof *node.spans);
}

void tree_find_due(const struct map *map, int64_t now, struct path *path)
{
    path->levels[map->height] = tree_root(map);
    for (size_t level = map->height; level; level--) {
        struct node node = node_of(*path->levels[level].slot);
        size_t index = 0;

        while (!field_deadline_before(node_deadline(node, index), now))
            index++;
        path->levels[level - 1] = tree_child(&path->levels[level], index);
    }
}

struct part tree_select(const struct map *map, size_t *rank)
{
    struct part part = {.slot = map->root, .count = map->count};
    size_t rest = *rank;

    for (size_t level = map->height; level; level--) {
        struct node node = node_of(part.slot);
        size_t index = 0;

        while (rest >= node.spans[index].count)
            rest -= node.spans[index++].count;
        part = node_child(node, index);
    }
    *rank = rest;
    bucket_prefetch(part);
    return part;
}

/* ---- Deadlines. Level 0 is the buckets. ---- */

static int64_t first_deadline(size_t level, struct part part)
{
    if (!level)
        return bucket_first_deadline(part);

    struct node node = node_of(part.slot);
    int64_t first = NO_FIELD_DEADLINE;
    for (size_t i = 0; node.deadlines && i < node.children; i++)
        first = field_deadline_first(first, node.deadlines[i]);
    return first;
}

/* Makes room for a node's deadlines if it has none. That may move the node, so the place of its
 * child on the path is found again. */
static int64_t *writable_deadlines(struct map *map, struct heap *heap, struct place *parent,
                                   struct place *child)
{
    struct node node = node_of(*parent->slot);
    size_t size = part_size(*parent->slot);
    size_t room = node.children * sizeof *node.deadlines;

    if (node.deadlines)
        return node.deadlines;
    *parent->slot = part_resize(map, heap, *parent->slot | PART_IS_TIMED, size + room);
    *child = tree_child(parent, child->index);
    return memset(part_data(*parent->slot) + size, 0, room);
}

/* Carries a change in a bucket's first deadline as far up as it matters. */
static void update_deadlines(struct map *map, struct heap *heap, struct path *path)
{
    int64_t first = first_deadline(0, place_part(&path->levels[0]));

    for (size_t level = 1; level <= map->height; level++) {
        struct place *parent = &path->levels[level];
        struct place *child = parent - 1;

        if (node_deadline(node_of(*parent->slot), child->index) == first)
            return;

        int64_t *deadlines = writable_deadlines(map, heap, parent, child);
        deadlines[child->index] = first;
        first = first_deadline(level, place_part(parent));
    }
    map->first_deadline = first;
}

/* ---- Nodes are changed by taking them apart and making new ones. ---- */

struct child {
    struct part part;
    int64_t deadline;
};

static struct child child_of(size_t level, struct part part)
{
    return (struct child){part, first_deadline(level, part)};
}

/* Frees the node, and returns how many children it had. */
static size_t unpack(struct map *map, struct heap *heap, struct part part, struct child *children)
{
    struct node node = node_of(part.slot);

    for (size_t i = 0; i < node.children; i++)
        children[i] = (struct child){node_child(node, i), node_deadline(node, i)};
    children[0].part.low = part.low;
    part_resize(map, heap, part.slot, 0);
    return node.children;
}

static bool has_deadline(const struct child *children, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (children[i].deadline)
            return true;
    return false;
}

static struct part pack(struct map *map, struct heap *heap, const struct child *children,
                        size_t count)
{
    if (!count)
        return (struct part){0};

    bool timed = map->first_deadline && has_deadline(children, count);
    size_t size = count * (timed ? sizeof(struct child) : sizeof(struct part));
    struct part part = {.slot = part_resize(map, heap, 0, size) | (timed ? PART_IS_TIMED : 0),
                        .low = children[0].part.low};
    struct node node = node_of(part.slot);
    for (size_t i = 0; i < count; i++) {
        node.slots[i] = children[i].part.slot;
        node.spans[i] = (struct span){children[i].part.low, children[i].part.count};
        if (node.deadlines)
            node.deadlines[i] = children[i].deadline;
        part.count += children[i].part.count;
    }
    return part;
}

/* A change to a node: `removed` children from `index` on give way to `added` others. */
struct edit {
    size_t index;
    size_t removed;
    size_t added;
    struct part parts[2];
};

/* `level` is that of the children. */
static void apply(struct map *map, struct heap *heap, size_t level, const struct place *node,
                  const struct edit *edit)
{
    struct child children[NODE_CHILDREN_LIMIT + 1];
    size_t count = unpack(map, heap, place_part(node), children);
    struct child *gap = &children[edit->index];

    memmove(gap + edit->added, gap + edit->removed,
            (count - edit->index - edit->removed) * sizeof *gap);
    for (size_t i = 0; i < edit->added; i++)
        gap[i] = child_of(level, edit->parts[i]);
    *node->slot = pack(map, heap, children, count - edit->removed + edit->added).slot;
}

/* ---- Keeping parts within their limits ---- */

/* A node's deadlines do not count against it. */
static size_t weight_of(size_t level, uint64_t slot)
{
    return level ? node_of(slot).children * sizeof(struct part) : part_size(slot);
}

static bool is_within(size_t level, size_t size, size_t count, size_t quarters)
{
    if (level)
        return size <= NODE_CHILDREN_LIMIT * sizeof(struct part) * quarters / 4;
    return size <= BUCKET_SIZE_LIMIT * quarters / 4 && count <= BUCKET_COUNT_LIMIT * quarters / 4;
}

static bool split_if_full(struct map *map, struct store *store, size_t level, struct part part,
                          struct part halves[2])
{
    struct child children[NODE_CHILDREN_LIMIT + 1];

    if (is_within(level, weight_of(level, part.slot), part.count, 4))
        return false;
    if (!level)
        return bucket_split(map, store, part, halves);

    size_t count = unpack(map, store->heap, part, children);
    halves[0] = pack(map, store->heap, children, count / 2);
    halves[1] = pack(map, store->heap, children + count / 2, count - count / 2);
    return true;
}

/* The result must have room to spare, or one member coming and going would split and join it. */
static bool can_join(size_t level, struct node parent, size_t first)
{
    return first + 1 < parent.children &&
           is_within(level,
                     weight_of(level, parent.slots[first]) +
                         weight_of(level, parent.slots[first + 1]),
                     (size_t)parent.spans[first].count + parent.spans[first + 1].count, 3);
}

static struct part join(struct map *map, struct heap *heap, size_t level,
                        const struct place *parent, size_t first)
{
    struct place places[2] = {tree_child(parent, first), tree_child(parent, first + 1)};
    struct part halves[2] = {place_part(&places[0]), place_part(&places[1])};
    struct child children[NODE_CHILDREN_LIMIT];

    if (!level)
        return bucket_join(map, heap, halves);

    size_t count = unpack(map, heap, halves[0], children);
    count += unpack(map, heap, halves[1], children + count);
    return pack(map, heap, children, count);
}

/* Returns whether the part's parent has changed. */
static bool rebalance(struct map *map, struct store *store, const struct path *path, size_t level)
{
    const struct place *place = &path->levels[level];
    const struct place *parent = place + 1;
    struct node node = node_of(*parent->slot);
    struct edit edit = {.index = place->index, .removed = 1};

    if (split_if_full(map, store, level, place_part(place), edit.parts)) {
        edit.added = 2;
    } else if (*place->count) {
        if (edit.index && can_join(level, node, edit.index - 1))
            edit.index--;
        else if (!can_join(level, node, edit.index))
            return false;
        edit.parts[0] = join(map, store->heap, level, parent, edit.index);
        edit.removed = 2;
        edit.added = 1;
    }
    apply(map, store->heap, level, parent, &edit);
    return true;
}

static void rebalance_root(struct map *map, struct store *store)
{
    struct part root = {.slot = map->root, .count = map->count};
    struct part halves[2];
    struct child children[2];

    if (split_if_full(map, store, map->height, root, halves)) {
        children[0] = child_of(map->height, halves[0]);
        children[1] = child_of(map->height, halves[1]);
        root = pack(map, store->heap, children, 2);
        map->height++;
    }
    /* A root has two children or more, so it is replaced here before it can become empty. */
    for (; map->height && node_of(root.slot).children == 1; map->height--) {
        unpack(map, store->heap, root, children);
        root = children[0].part;
    }
    map->root = root.slot;
}

void tree_update(struct map *map, struct store *store, struct path *path, struct part bucket)
{
    uint32_t gained = bucket.count - *path->levels[0].count;

    *path->levels[0].slot = bucket.slot;
    for (size_t level = 0; level <= map->height; level++)
        *path->levels[level].count += gained;
    if (map->first_deadline || bucket.slot & PART_IS_TIMED)
        update_deadlines(map, store->heap, path);
    for (size_t level = 0; level < map->height; level++)
        if (!rebalance(map, store, path, level))
            return;
    rebalance_root(map, store);
}

void tree_build(struct map *map, struct heap *heap, struct part *parts, size_t count)
{
    struct child children[NODE_CHILDREN_LIMIT];

    for (; count > 1; map->height++) {
        size_t nodes = (count + NODE_CHILDREN_LIMIT - 1) / NODE_CHILDREN_LIMIT;

        for (size_t node = 0, next = 0; node < nodes; node++) {
            size_t taken = (count - next) / (nodes - node);

            for (size_t i = 0; i < taken; i++)
                children[i] = (struct child){.part = parts[next++]};
            parts[node] = pack(map, heap, children, taken);
        }
        count = nodes;
    }
    map->root = parts[0].slot;
    map->count = parts[0].count;
}

void tree_free(struct map *map, struct heap *heap)
{
    struct path path;

    /* Each node goes right after its last bucket. */
    for (uint64_t position = 0; position < POSITION_END; position = path.levels[0].end) {
        tree_find(map, (uint32_t)position, &path);
        bucket_free(map, heap, place_part(&path.levels[0]));
        for (size_t level = 1; level <= map->height && path.levels[level].end == path.levels[0].end;
             level++)
            part_resize(map, heap, *path.levels[level].slot, 0);
    }
}

/* Replaces a part, and all below it, with copies. After a failure they are only fit to be freed. */
// NOLINTNEXTLINE(misc-no-recursion): once a level
static void copy_part(struct map *copy, struct heap *heap, const struct place *place, size_t level,
                      bool *failed)
{
    size_t size = part_size(*place->slot);
    uint64_t slot = part_resize(copy, heap, 0, size) | (*place->slot & PART_FLAGS);

    memcpy(part_data(slot), part_data(*place->slot), size);
    *place->slot = slot;
    if (slot & PART_HAS_OUTSIDERS)
        *failed |= !bucket_copy_outsiders(copy, heap, place_part(place));
    for (size_t i = 0; level && i < node_of(slot).children; i++) {
        struct place child = tree_child(place, i);

        copy_part(copy, heap, &child, level - 1, failed);
    }
}

bool tree_copy(struct map *copy, struct heap *heap, const struct map *map)
{
    struct place root = tree_root(copy);
    bool failed = false;

    *copy = *map;
    copy->bytes = 0;
    if (map->count)
        copy_part(copy, heap, &root, map->height, &failed);
    return !failed;
}
