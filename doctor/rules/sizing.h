/* How large maxmemory can be within the limit. */
#pragma once

#include "doctor/rules/check.h"

/* What the server needs beside its data, each as a share of that data. Each is the server's own
 * figure where it has a telling one, and otherwise the usual allowance. */
struct allowances {
    double copies; /* on write, during a save */
    double waste, buffers, system;
    bool copies_measured, waste_measured;
};

struct allowances sizing_allowances(const struct check *check);

/* The most that a forked child has been seen to cost. */
double sizing_copied_bytes(const struct check *check);

/* Fills in the diagnosis's `maxmemory` and `sizing`, and returns the former. */
double sizing_advise(struct check *check);
