/* Takes a snapshot of a running server. It only reads. */
#pragma once

#include "doctor/collect/link.h"
#include "doctor/snapshot.h"

enum {
    COLLECT_ALL =
        FROM(INFO) | FROM(STATS) | FROM(BINS) | FROM(CONFIG) | FROM(CLIENTS) | FROM(PROCESS),
    /* With FROM(PROCESS): also what the kernel must walk the page tables for, some milliseconds for
     * each gigabyte. Without this, those figures stay as they were. */
    COLLECT_PAGES = 1 << SOURCES,
};

/* Renews INFO's part of an initialised snapshot, and that of the other `sources`; the rest stays as
 * it was. A source that the server refuses becomes a gap. Fails only if the link breaks or INFO is
 * refused. A limit whose origin is "given" is kept. */
bool collect(struct link *link, unsigned sources, struct snapshot *snapshot, struct error *error);
