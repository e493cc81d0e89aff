/*
 * A mix of operations on random keys, sent from a thread of its own while the script goes on.
 *
 * Each client sends a batch, and waits for all its replies before it sends another. At a fixed
 * rate, a batch's latency runs from when it was due, not from when a client was free to send it:
 * a stall counts against every request that it delayed.
 */
#pragma once

#include "doctor/workload/histogram.h"
#include "doctor/workload/pipeline.h"

enum {
    TRAFFIC_CLIENTS_MAX = 1000
};

struct traffic_plan {
    uint32_t weights[OPERATION_COUNT]; /* not all zero */
    double rate;                       /* commands a second; zero for as many as possible */
    double zipf;                       /* a client's k-th key is picked in proportion to k^-zipf */
    uint32_t clients;                  /* no more than there are keys */
    uint32_t depth;                    /* commands in a batch */
    uint64_t seed;
};

struct traffic_result {
    struct tally tally;
    int64_t elapsed_ns;
    struct histogram latency; /* of batches */
};

struct traffic;

/* The keyset belongs to the traffic until it is stopped. */
struct traffic *traffic_start(const struct target *target, struct keyset *keys,
                              const struct traffic_plan *plan, struct error *error);

/* Commands answered so far. */
uint64_t traffic_commands(const struct traffic *traffic);

/* Waits for the replies still due, and frees the traffic. False if it had failed at any time. */
bool traffic_stop(struct traffic *traffic, struct traffic_result *result, struct error *error);
