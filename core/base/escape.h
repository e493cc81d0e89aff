/* Makes users' text safe to show. */
#pragma once

#include "core/base/bytes.h"

/* Copies `text` with each control byte as \xHH, as far as it fits, and adds a NUL. Returns the
 * length. Text in UTF-8 stays readable, but for its own control characters. */
size_t escape_controls(struct bytes text, char *room, size_t size);
