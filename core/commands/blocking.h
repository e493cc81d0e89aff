/* Commands that wait for a key. */
#pragma once

#include "core/commands/call.h"

/* Parses a timeout in seconds, which may have a fraction. 0 waits for ever. */
bool blocking_parse_timeout(struct call *call, struct bytes argument, int64_t *timeout_ms);

/* For a command that has found nothing to take and replied nothing. The client waits until one of
 * the `count` keys from `argv[first]` holds a value of `type`, and then the command runs again.
 * On a timeout the reply is a null array. Where a client cannot wait, as in a transaction, this
 * returns false, and the command replies for itself. */
bool blocking_wait(struct call *call, size_t first, size_t count, enum value_type type,
                   int64_t timeout_ms);
