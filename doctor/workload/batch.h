/* Any command, many times over. Unlike a keyset it keeps no model, so keys may expire or go. */
#pragma once

#include "doctor/workload/bulk.h"
#include "doctor/workload/template.h"

struct batch_plan {
    struct command_template command;
    struct command_template on_miss; /* follows a miss, with its number, unless it has no words */
    struct template_filling filling;

    /* Its numbers in order; or, if `draws` is not 0, so many at random from its range. */
    struct selection selection;
    uint32_t draws;
    double zipf; /* the k-th number is drawn in proportion to k^-zipf */

    double rate; /* commands a second; 0 is as many as the server takes */

    /* With a `depth`, the clients take turns, and each sends that many commands once it has all its
     * replies. Without, the server is kept as busy as it can be. */
    uint32_t clients, depth;
};

/* Neither counts what `on_miss` sends. A miss is nil, an empty array or the integer 0. */
struct batch_tally {
    uint64_t commands, hits;
};

/* On connections of its own. An error reply is a failure. */
bool batch_run(const struct target *target, const struct batch_plan *plan,
               struct batch_tally *tally, struct error *error);
