/* `snug doctor --file`. */
#pragma once

#include "doctor/collect/examine.h"

/* `other` may be NULL. If not, each server of the later file gets its `before` from the earlier. */
bool doctor_read_files(const char *path, const char *other, const struct examine_options *options,
                       struct ward *ward, struct error *error);
