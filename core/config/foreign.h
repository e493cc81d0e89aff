/* Options of Redis and Valkey that snug does not have, so that a stock redis.conf still loads. */
#pragma once

#include "core/base/bytes.h"

/* NULL if the option can do no harm by having no effect. Otherwise why it cannot be accepted: it is
 * unknown, or a user who sets it counts on something that snug would not do. */
const char *foreign_objection(struct bytes name, struct bytes value);
