/* snug's MEMORY HEAPMAP: the slabs of its data in address order, folded into cells.
 *
 * The server keeps the map fresh for as long as it is asked at least every ten seconds. A cell is
 * a fixed stretch of addresses, and keeps its place when its slabs are given back. */
#pragma once

#include "doctor/collect/link.h"

enum {
    HEAPMAP_CELLS = 16384
};

/* In bytes. How full it is, is `live / slabs`; a cell without slabs is free memory. */
struct heapmap_cell {
    double slabs, live;
};

/* It holds no pointers, and is too large for a small stack. */
struct heapmap {
    bool ready;        /* false until the first census has ended: ask again soon */
    double age;        /* seconds since the heap was last as it is shown */
    double cell_bytes; /* of addresses */
    double slab_bytes, live_bytes;
    size_t count; /* may be fewer than were asked for */
    struct heapmap_cell cells[HEAPMAP_CELLS];
};

/* `cells` is the most that are wanted. Fails on a server other than snug. */
bool heapmap_collect(struct link *link, size_t cells, struct heapmap *map, struct error *error);
