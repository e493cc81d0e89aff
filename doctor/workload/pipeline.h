/*
 * A connection that sends operations on a keyset without waiting, and checks every reply against
 * the keyset's model.
 *
 * It writes and scans RESP in place, with no allocation for a command or a reply, because the
 * runner has to outpace the server that it measures.
 */
#pragma once

#include <poll.h>

#include "doctor/error.h"
#include "doctor/workload/keyset.h"

enum operation {
    OPERATION_READ,      /* GET a key, live or not */
    OPERATION_INSERT,    /* SET an absent key */
    OPERATION_OVERWRITE, /* SET a live key */
    OPERATION_DELETE,    /* DEL a live key */
    OPERATION_COUNT,
};

const char *operation_name(enum operation operation);

/* Whether the key is of the kind named above. An operation is safe on any other key too. */
bool operation_suits(enum operation operation, struct key key);

struct tally {
    uint64_t commands; /* that were answered */
    uint64_t wrong;    /* answers that the model did not predict */
};

/* The most operations that may await their replies. */
enum {
    PIPELINE_DEPTH_MAX = 1024
};

struct pipeline;

/*
 * The keyset and the tally outlive the pipeline. Pipelines may share them within one thread, but
 * not a key: the server runs the commands of different connections in any order.
 */
struct pipeline *pipeline_open(const char *socket_path, struct keyset *keys, struct tally *tally,
                               struct error *error);
void pipeline_close(struct pipeline *pipeline); /* accepts NULL */

/* Queues an operation, and applies it to the model. */
bool pipeline_push(struct pipeline *pipeline, enum operation operation, uint32_t number,
                   struct error *error);
unsigned pipeline_pending(const struct pipeline *pipeline);

/* Neither blocks. An error reply is a failure; a wrong reply is only counted. */
bool pipeline_send(struct pipeline *pipeline, struct error *error);
bool pipeline_receive(struct pipeline *pipeline, struct error *error);

/* What to wait for before sending or receiving again. */
struct pollfd pipeline_interest(const struct pipeline *pipeline);

/* Sends and receives until no more than `pending` operations await their replies. */
bool pipeline_drain(struct pipeline *pipeline, unsigned pending, struct error *error);
