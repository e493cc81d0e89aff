/* A whole visit to a running server, or to each node of its cluster: two snapshots some time apart,
 * and then a sample of the keys. That comes last, so that its own work shows in no rate. */
#pragma once

#include "doctor/collect/sample.h"

/* Starts as zeros. */
struct ward {
    struct patient *patients;
    size_t count;
};

/* Returns a patient with nothing known, or NULL if memory ran out. The others may move. */
struct patient *ward_admit(struct ward *ward, struct error *error);
void ward_free(struct ward *ward);

struct examine_options {
    double interval;     /* in seconds */
    double memory_limit; /* or 0 */
    bool trace;          /* through the interval */
    bool no_keys, no_cluster;
    struct sample_options sample; /* its callback may be called from several threads */
};

/* The server at `address` comes first, and only it must answer. */
bool examine(const struct address *address, const struct examine_options *options,
             struct ward *ward, struct error *error);

/* Samples a server's keys, unless it swaps and the options ask for no particular sample. */
bool examine_keys(struct link *link, const struct examine_options *options,
                  struct snapshot *snapshot, struct error *error);
