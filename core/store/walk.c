#include "core/store/walk.h"

#include "core/base/memory.h"
#include "core/store/table_scan.h"

/* The table gets a step after this many errands, so that renames cannot keep a pass from ending. */
enum {
    ERRANDS_IN_A_ROW = 64
};

/* A value to come back to: the slice ended inside it, or it was renamed before its turn. */
struct errand {
    uint64_t cursor;
    size_t name_len;
    char name[];
};

static struct bytes errand_name(const void *item)
{
    const struct errand *errand = item;

    return (struct bytes){errand->name, errand->name_len};
}

static void free_errand(struct store *store, void *errand)
{
    heap_free_pinned(store->heap, errand, sizeof(struct errand) + errand_name(errand).len);
}

/* False if the key had none. */
static bool drop_errand(const struct key *key, uint64_t *cursor)
{
    struct table *errands = &key->space->walk.errands;
    slot_t *slot = table_find(errands, key->hash, key->name);

    if (!slot)
        return false;

    struct errand *errand = slot_item(*slot);
    *cursor = errand->cursor;
    table_remove(errands, key_store(key), key->hash, slot);
    free_errand(key_store(key), errand);
    return true;
}

static void set_errand(const struct key *key, uint64_t cursor)
{
    struct errand *errand = memory_zeroed(key_store(key)->heap, sizeof *errand + key->name.len);

    drop_errand(key, &errand->cursor);
    *errand = (struct errand){cursor, key->name.len};
    memcpy(errand->name, key->name.data, key->name.len);
    table_insert(&key->space->walk.errands, key_store(key), key->hash, errand);
}

bool walk_value(struct entry *entry, uint64_t *cursor, struct mover *mover)
{
    const struct kind_ops *ops = value_ops(entry);
    void *root = value_root(entry);
    bool more;

    if (!*cursor) {
        mover_visit(mover, &root, 1);
        value_set_root(entry, root);
    }
    do
        more = ops->defrag && ops->defrag(root, cursor, mover);
    while (more && mover_spend(mover, 0));
    return !more;
}

static bool visit_value(struct walk *walk, struct entry *entry, uint64_t *cursor,
                        struct mover *mover)
{
    uint64_t pointers = mover->pointers;
    uint64_t moves = mover->moves;
    bool starting = !*cursor;
    bool done = walk_value(entry, cursor, mover);

    walk->inner_pointers += mover->pointers - pointers;
    walk->inner_moves += mover->moves - moves;
    walk->values_moved += starting && mover->moves != moves;
    return done;
}

static void visit_parent(void *context, void *entry, struct mover *mover)
{
    struct walk *walk = context;
    uint64_t cursor = 0;

    if (!visit_value(walk, entry, &cursor, mover)) {
        struct key key = keyspace_find(&walk->spaces[walk->current], entry_name(entry));

        set_errand(&key, cursor);
    }
}

static void run_errand(struct walk *walk, struct keyspace *space, struct mover *mover)
{
    struct errand *errand = table_sample(&space->walk.errands, &walk->store->random);
    struct key key = keyspace_find(space, errand_name(errand));

    if (!key.entry || !value_has_root(key.entry) ||
        visit_value(walk, key.entry, &errand->cursor, mover))
        drop_errand(&key, &(uint64_t){0});
}

static bool step(void *owner, struct mover *mover)
{
    struct walk *walk = owner;
    struct keyspace *space = &walk->spaces[walk->current];
    struct keyspace_walk *place = &space->walk;

    walk->steps++;
    if (place->errands.count && (place->done || walk->steps % ERRANDS_IN_A_ROW))
        run_errand(walk, space, mover);
    else if (!place->done)
        place->done = !space->table.count ||
                      !table_defrag(&space->table, &place->cursor, mover, visit_parent, walk);
    else
        walk->current++;
    return walk->current < walk->space_count;
}

static void rewind_walk(void *owner)
{
    static const struct table_type errands = {.name_of = errand_name, .pinned = true};
    struct walk *walk = owner;

    for (size_t i = 0; i < walk->space_count; i++) {
        struct keyspace_walk *place = &walk->spaces[i].walk;

        if (place->errands.count)
            table_clear(&place->errands, walk->store, free_errand);
        *place = (struct keyspace_walk){.errands = {.type = &errands}};
    }
    walk->current = 0;
    walk->steps = 0;
}

static void come_back_to(struct walk *walk, const struct keyspace *space)
{
    if (space < &walk->spaces[walk->current])
        walk->current = (size_t)(space - walk->spaces);
}

void walk_renamed(struct walk *walk, const struct key *from, const struct key *to)
{
    const struct keyspace_walk *place = &from->space->walk;
    uint64_t cursor = 0;

    /* The entry is new, and so is safe. What hangs from it is not. */
    if (!walk->steps || !value_has_root(to->entry))
        return;
    if (drop_errand(from, &cursor) ||
        (!place->done && !table_cursor_has_passed(place->cursor, from->hash))) {
        set_errand(to, cursor);
        come_back_to(walk, to->space);
    }
}

void walk_swapped(struct walk *walk, const struct keyspace *a, const struct keyspace *b)
{
    come_back_to(walk, a);
    come_back_to(walk, b);
}

struct defrag_walk walk_init(struct walk *walk, struct store *store, struct keyspace *spaces,
                             size_t space_count)
{
    *walk = (struct walk){.store = store, .spaces = spaces, .space_count = space_count};
    rewind_walk(walk);
    return (struct defrag_walk){.owner = walk, .rewind = rewind_walk, .step = step};
}
