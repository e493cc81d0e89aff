/* The quickest way through all the entries of a keyspace that does not change meanwhile.
 *
 * In the table's order each entry is on another page, and finding a page costs more than fetching
 * the entry. So entries are taken many at a time, and visited roughly by address. */
#pragma once

#include "core/store/keyspace.h"

/* Visits the entries whose slots have all of `flags`, until `visit` returns false. Takes up to 4 MB
 * of pinned memory. */
void entries_visit(const struct keyspace *space, slot_t flags,
                   bool (*visit)(void *context, const struct entry *entry), void *context);
