/* A picture of the movable slabs in address order, and of how full they are.
 *
 * jemalloc lists no slabs, and may be asked only about live objects. So a census walks the owner's
 * pointers, without reading what they point to, and asks once for each slab that turns up. That
 * leaves small errors: jemalloc takes cached and held holes for objects, a long slab may have a
 * block that no pointer leads to, and the heap changes meanwhile. But each class's totals are
 * known, and its slabs are scaled to them. So the walk gives the layout, and the totals are exact
 * as of its end.
 *
 * A chart takes two bytes for each page of the heap, outside the heap's count. */
#pragma once

#include "defrag/pass.h"

enum {
    CHART_CELLS = 16384
};

/* In bytes. */
struct chart_cell {
    size_t slabs, live;
};

/* A cell is a fixed stretch of addresses. Stretches of 2 MB in which no census of this chart has
 * seen a slab are left out, so cells keep their places while the heap shrinks. */
struct picture {
    size_t cell_bytes;
    size_t count;
    struct chart_cell cells[CHART_CELLS];
};

struct chart;

/* The heap must be able to defragment. `walk` is apart from the engine's, and may show an object
 * twice. NULL if memory ran out. */
struct chart *chart_create(struct heap *heap, struct defrag_walk walk, clock_reader *clock);
void chart_destroy(struct chart *chart);

/* Works on a census until the deadline. Returns true when that has ended and the picture is new;
 * the next call begins another. */
bool chart_advance(struct chart *chart, int64_t deadline);

/* Empty until the first census has ended, and valid until the next one has. */
const struct picture *chart_picture(const struct chart *chart);

/* For the mover: notes the slabs of the objects in these slots, and returns about how many
 * nanoseconds that took. */
int64_t chart_see(struct chart *chart, const void *slots, size_t count);
