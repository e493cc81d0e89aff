/* What bears on moving a server to snug. It only asks: it starts no sync. */
#pragma once

#include "doctor/collect/link.h"
#include "doctor/snapshot.h"

/* Fills in the MIGRATION figures that the server lets it. It starts a private snug for a moment, to
 * ask what commands that has. */
bool migration_examine(const struct address *address, struct snapshot *snapshot,
                       struct error *error);
