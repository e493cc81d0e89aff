/* Finds the process behind a link. The pid in INFO proves nothing: through a tunnel, or from a
 * container, it is some other process's number here. */
#pragma once

#include <sys/types.h>

#include "doctor/collect/link.h"
#include "doctor/snapshot.h"

/* Returns the server's pid as this machine numbers it, or 0 with the reason. The snapshot has the
 * server's INFO, as collect(link, 0, ...) gives it. */
pid_t local_pid(const struct link *link, const struct snapshot *snapshot, struct error *error);
