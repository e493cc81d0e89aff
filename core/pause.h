/* Holding clients back for a while, as CLIENT PAUSE does before a planned failover.
 *
 * A command that is held waits like a blocked one, and is admitted afresh when the pause ends. The
 * data stands still meanwhile: nothing expires, is evicted or is taken from a primary. Replicas are
 * never held, so that they can catch up. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct pause {
    bool active;
    bool for_shutdown; /* writes are held, with no end */
    /* Monotonic times. */
    int64_t all_until;
    int64_t writes_until;
    int64_t due; /* of pause_run() */
};

struct call;
struct server;

/* Neither shortens nor loosens a pause that is under way. */
void pause_begin(struct server *server, bool all, int64_t until);
void pause_end(struct server *server);
void pause_for_shutdown(struct server *server, bool on);

/* While a pause is active: whether the command has been made to wait. */
bool pause_holds(struct call *call);

/* Runs the commands that need wait no longer. No other may be under way. */
void pause_run(struct server *server);
