/* What bears on moving a server to snug. It only asks: it starts no sync. */
#pragma once

#include "doctor/collect/link.h"
#include "doctor/snapshot.h"

/* Fills in the MIGRATION figures that the server lets it. `snug` is a link to a snug, which says
 * what commands it has. Fails only if a link breaks. */
bool migration_collect(struct link *link, struct link *snug, struct snapshot *snapshot,
                       struct error *error);
