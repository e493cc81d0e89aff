/* Brings a configuration file in line with the running settings.
 *
 * Only the lines of options that the file would now get wrong are touched. Comments, order,
 * spelling, includes and options without effect stay, and included files are never written. */
#pragma once

#include "core/config/load.h"

/* The file is replaced in one step, and keeps its mode and owner. False, with errno set and the
 * file as it was, on failure. */
bool config_rewrite(const struct config *config, const struct config_source *source,
                    struct heap *heap);
