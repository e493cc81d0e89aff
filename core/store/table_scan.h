/* Ways through a table that survive its changing between steps.
 *
 * Both go through the segments in hash order. An item that is there from start to end is met at
 * least once, and more often only if segments split or merge under the cursor. A cursor is a plain
 * number: 0 starts, 0 means the end, and any other is safe on any table. */
#pragma once

#include "core/store/table.h"

/* Passes about `wanted` items to `visit`, which must not change the table, and returns the next
 * cursor. SIZE_MAX takes the whole table. Cursors stay below 2^53, which suits any client. */
uint64_t table_scan(const struct table *table, uint64_t cursor, size_t wanted,
                    void (*visit)(void *context, void *item), void *context);

/* True only if the segment of `hash` lay wholly behind the cursor when it was made. */
bool table_cursor_has_passed(uint64_t cursor, uint64_t hash);

/* Set in the slot of an item that owns other movable objects. */
enum {
    SLOT_HAS_CHILDREN = 1
};

/* Shows the mover the table's own memory and its items, one segment at most, and passes the items
 * that have children to `visit`. False when the cursor has come round to 0. */
bool table_defrag(struct table *table, uint64_t *cursor, struct mover *mover,
                  void (*visit)(void *context, void *item, struct mover *mover), void *context);
