/* Which sources to read when. INFO is read at each interval, and what costs the server more only
 * now and then: sooner if INFO shows that it has changed, since figures of different ages would
 * mislead the doctor. */
#pragma once

#include "doctor/collect/link.h"
#include "doctor/snapshot.h"

enum {
    CHORES = 5
};

/* Starts as zeros, which makes everything due. */
struct rota {
    struct turn {
        bool taken;
        double time, sign;
    } turns[CHORES];
};

/* As collect(), with the `sources` that are wanted anyway and those that are due. */
bool rota_collect(struct rota *rota, struct link *link, unsigned sources, double interval,
                  struct snapshot *snapshot, struct error *error);
