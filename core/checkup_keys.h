/* A survey of a few hundred keys, which takes the same time on any number of them. */
#pragma once

#include "doctor/snapshot.h"

struct server;

/* No key counts as used, and one that has expired is counted but not deleted. */
void checkup_keys(struct server *server, struct snapshot *snapshot);
