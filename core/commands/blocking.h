/* Commands that wait, for a key or for something else. */
#pragma once

#include "core/commands/call.h"

/* Parses a timeout in seconds, which may have a fraction. 0 waits for ever. */
bool blocking_parse_timeout(struct call *call, struct bytes argument, int64_t *timeout_ms);
bool blocking_parse_milliseconds(struct call *call, struct bytes argument, int64_t *timeout_ms);
/* Monotonic, or NEVER. */
int64_t blocking_deadline(int64_t now, int64_t timeout_ms);

/* For a command that has found nothing to take and replied nothing. The client waits until one of
 * the `count` keys from `argv[first]` holds a value of `type`, and then the command runs again.
 * On a timeout the reply is a null array. Where a client cannot wait, as in a transaction, this
 * returns false, and the command replies for itself. */
bool blocking_wait(struct call *call, size_t first, size_t count, enum value_type type,
                   int64_t timeout_ms);

/* The same for any reason. Whoever knows that the wait is over ends it. */
bool blocking_park(struct call *call, enum wait_reason reason, int64_t timeout_ms);

/* Runs the commands of the clients whose keys are ready, in the order in which they began to wait.
 * No other command may be under way. */
void blocking_serve(struct server *server);

/* Unblocks a blocked client with `error`, or as a timeout does if that is NULL. */
void blocking_give_up(struct server *server, struct client *client, const char *error);
void blocking_give_up_all(struct server *server, enum wait_reason reason, const char *error);

/* Unblocks a client, and dispatches its command as if it had just come. */
void blocking_restart(struct server *server, struct client *client);
