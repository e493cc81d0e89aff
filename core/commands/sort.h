/* What COMMAND needs to know of SORT, whose second key has no fixed place. */
#pragma once

#include "core/base/bytes.h"

/* The index of the key that a request would store to, or 0. */
size_t sort_destination(size_t argc, const struct bytes *argv);
