/* One operation on many keys, in order of their numbers, as fast as the server takes it. */
#pragma once

#include "doctor/workload/pipeline.h"

/* Every `every`-th key in [from, to), each taken with probability `fraction`. */
struct selection {
    uint32_t from, to, every;
    double fraction;
    uint64_t seed;
};

/* Takes the first number out of the selection. False if there is none. */
bool selection_next(struct selection *selection, uint32_t *number);

/* How many commands with such values to keep in flight. At least 2. */
unsigned bulk_depth(const struct sizes *sizes);

/*
 * Skips the keys that the operation does not suit, and adds to `tally`. It has a connection of
 * its own, so that no grown buffer stays in the server to be mistaken for data.
 */
bool bulk_apply(const struct target *target, struct keyset *keys, enum operation operation,
                struct selection selection, struct tally *tally, struct error *error);
