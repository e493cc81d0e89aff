#include "core/store/walk.h"

#include "core/base/memory.h"
#include "core/store/table_scan.h"

/* A value that the walk is in the middle of. */
struct errand {
    struct errand *next;
    struct keyspace *space;
    uint64_t cursor;
    size_t name_len;
    char name[];
};

static void add_errand(struct walk *walk, struct keyspace *space, struct bytes name,
                       uint64_t cursor)
{
    struct errand *errand = memory_zeroed(walk->store->heap, sizeof *errand + name.len);

    *errand = (struct errand){walk->errands, space, cursor, name.len};
    memcpy(errand->name, name.data, name.len);
    walk->errands = errand;
}

static void drop_errand(struct walk *walk)
{
    struct errand *errand = walk->errands;

    walk->errands = errand->next;
    heap_free_pinned(walk->store->heap, errand, sizeof *errand + errand->name_len);
}

/* Goes on until the value is done, which it returns, or the slice is. */
static bool visit_value(struct walk *walk, struct entry *entry, uint64_t *cursor,
                        struct mover *mover)
{
    const struct kind_ops *ops = value_ops(entry);
    void *root = value_root(entry);
    uint64_t pointers = mover->pointers;
    uint64_t moves = mover->moves;
    bool starting = !*cursor;
    bool more;

    if (starting) {
        mover_visit(mover, &root, 1);
        value_set_root(entry, root);
    }
    do
        more = ops->defrag && ops->defrag(root, cursor, mover);
    while (more && mover_spend(mover, 0));
    walk->inner_pointers += mover->pointers - pointers;
    walk->inner_moves += mover->moves - moves;
    walk->values_moved += starting && mover->moves != moves;
    return !more;
}

static void visit_parent(void *context, void *entry, struct mover *mover)
{
    struct walk *walk = context;
    uint64_t cursor = 0;

    if (!visit_value(walk, entry, &cursor, mover))
        add_errand(walk, &walk->spaces[walk->current], entry_name(entry), cursor);
}

static void run_errand(struct walk *walk, struct mover *mover)
{
    struct errand *errand = walk->errands;
    struct key key = keyspace_find(errand->space, (struct bytes){errand->name, errand->name_len});

    if (!key.entry || !value_has_root(key.entry) ||
        visit_value(walk, key.entry, &errand->cursor, mover))
        drop_errand(walk);
}

static bool step(void *owner, struct mover *mover)
{
    struct walk *walk = owner;

    if (walk->errands) {
        run_errand(walk, mover);
        return true;
    }
    if (walk->current == walk->space_count)
        return false;

    struct keyspace *space = &walk->spaces[walk->current];
    if (space->walked || !space->table.count ||
        !table_defrag(&space->table, &space->walk_cursor, mover, visit_parent, walk)) {
        space->walked = true;
        walk->current++;
    }
    return true;
}

static void rewind_walk(void *owner)
{
    struct walk *walk = owner;

    while (walk->errands)
        drop_errand(walk);
    for (size_t i = 0; i < walk->space_count; i++) {
        walk->spaces[i].walk_cursor = 0;
        walk->spaces[i].walked = false;
    }
    walk->current = 0;
}

struct defrag_walk walk_init(struct walk *walk, struct store *store, struct keyspace *spaces,
                             size_t space_count)
{
    *walk = (struct walk){.store = store, .spaces = spaces, .space_count = space_count};
    return (struct defrag_walk){.owner = walk, .rewind = rewind_walk, .step = step};
}
