/* Diagnoses an RDB file, by loading it into a private snug. The file is only read. */
#pragma once

#include "doctor/collect/examine.h"

/* The snapshot is of that snug, but has the file's name, and only what bears on the data. */
bool dump_examine(const char *path, const struct examine_options *options,
                  struct snapshot *snapshot, struct error *error);
