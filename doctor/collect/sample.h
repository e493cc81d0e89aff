/* Looks at some or all of a running server's keys, and fills in a snapshot's survey.
 *
 * It changes no key, and no key's LRU or LFU state. SCAN does free the expired keys that it meets,
 * as any other client's would. */
#pragma once

#include <stdint.h>

#include "doctor/collect/link.h"
#include "doctor/snapshot.h"

/* Zeros are the defaults. */
struct sample_options {
    uint64_t samples; /* keys to look at, however long it takes; by default, 200,000 or what 0.6 s
                         allows */
    bool all;
    /* On a server without CLIENT NO-TOUCH, read lengths all the same. That counts as a use of some
     * thousands of keys. */
    bool may_touch;
    double rate;    /* keys a second, at most */
    double seconds; /* stop after this long, with what there is */

    /* Called after each batch, and ten times a second in a pause. Returning false stops the sample,
     * which keeps what it has. */
    bool (*progress)(void *context, double done, double total);
    void *context;
};

/* collect() has filled the snapshot: INFO at least, and best with BINS and CONFIG. Sets the survey
 * and FROM(KEYS), or else the gap. Fails only if the link breaks. Whether to sample a server that
 * swaps is the caller's decision. */
bool sample_keys(struct link *link, const struct sample_options *options, struct snapshot *snapshot,
                 struct error *error);
