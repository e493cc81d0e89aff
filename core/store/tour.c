#include "core/store/tour.h"

#include "core/store/table_scan.h"
#include "core/store/walk.h"

static void visit_parent(void *context, void *entry, struct mover *mover)
{
    struct tour *tour = context;
    uint64_t cursor = 0;

    if (walk_value(entry, &cursor, mover) || tour->in_value)
        return;
    tour->in_value = true;
    tour->value_cursor = cursor;
    buffer_truncate(&tour->name, 0);
    buffer_append(&tour->name, entry_name(entry).data, entry_name(entry).len);
}

static bool step(void *owner, struct mover *mover)
{
    struct tour *tour = owner;
    struct keyspace *space = &tour->spaces[tour->current];

    if (tour->in_value) {
        struct entry *entry = keyspace_find(space, buffer_bytes(&tour->name)).entry;

        tour->in_value =
            entry && value_has_root(entry) && !walk_value(entry, &tour->value_cursor, mover);
    } else if (!tour->table_done) {
        tour->table_done = !space->table.count ||
                           !table_defrag(&space->table, &tour->cursor, mover, visit_parent, tour);
    } else {
        tour->current++;
        tour->cursor = 0;
        tour->table_done = false;
    }
    return tour->current < tour->space_count;
}

static void rewind_tour(void *owner)
{
    struct tour *tour = owner;

    buffer_free(&tour->name);
    tour_init(tour, tour->spaces, tour->space_count);
}

struct defrag_walk tour_init(struct tour *tour, struct keyspace *spaces, size_t space_count)
{
    *tour = (struct tour){
        .spaces = spaces, .space_count = space_count, .name = {.heap = spaces->store->heap}};
    return (struct defrag_walk){.owner = tour, .rewind = rewind_tour, .step = step};
}
