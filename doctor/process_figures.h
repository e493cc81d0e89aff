/* A snapshot's part from /proc and the cgroup. */
#pragma once

#include <sys/types.h>

#include "doctor/snapshot.h"

/* With `pages`, also reads what the kernel must walk the page tables for, which takes some
 * milliseconds for each gigabyte; without, those figures stay as they were. A limit that was given
 * stays too. Returns false if the process cannot be read. */
bool process_figures_read(struct snapshot *snapshot, pid_t pid, bool pages);
