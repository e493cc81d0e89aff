/* The last line of a terminal while a workload runs: the time, the memory, and a chart of RSS over
 * used_memory from the start until now. A thread of its own asks the server, twice a second. */
#pragma once

#include <stdio.h>

#include "doctor/collect/address.h"

struct progress;

/* NULL, which the other functions accept, unless `out` is a terminal. */
struct progress *progress_start(const struct address *address, FILE *out);

/* Leaves the chart behind. */
void progress_stop(struct progress *progress);

/* Prints a line to `out`, above any chart. */
void progress_print(struct progress *progress, FILE *out, const char *line);
