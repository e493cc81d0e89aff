/*
 * A connection that sends operations on a keyset without waiting, and checks every reply against
 * the keyset's model.
 */
#pragma once

#include "doctor/workload/keyset.h"
#include "doctor/workload/wire.h"

enum operation {
    OPERATION_READ,      /* a key, live or not */
    OPERATION_INSERT,    /* an absent key */
    OPERATION_OVERWRITE, /* a live key; or append to it */
    OPERATION_DELETE,    /* a live key */
    OPERATION_COUNT,
};

const char *operation_name(enum operation operation);

/* Whether the key is of the kind named above. An operation is safe on any other key too. */
bool operation_suits(enum operation operation, struct key key);

struct tally {
    uint64_t commands; /* that were answered */
    uint64_t wrong;    /* answers that the model did not predict */
};

struct pipeline;

/*
 * The keyset and the tally outlive the pipeline. Pipelines may share them within one thread, but
 * not a key: the server runs the commands of different connections in any order.
 */
struct pipeline *pipeline_open(const struct target *target, struct keyset *keys,
                               struct tally *tally, struct error *error);
void pipeline_close(struct pipeline *pipeline); /* accepts NULL */

/* Queues an operation, and applies it to the model. */
bool pipeline_push(struct pipeline *pipeline, enum operation operation, uint32_t number,
                   struct error *error);

/* For sending and receiving. An error reply is a failure; a wrong reply is only counted. */
struct wire *pipeline_wire(struct pipeline *pipeline);
