/* Runs batches of keys through a probe's stages, at a pace that the server can bear.
 *
 * Each round trip carries one stage of each of four batches, and the batch that is complete is
 * handed over while the server works. Batches grow while replies come promptly. When they slow, the
 * batches shrink, and if that lasts the walker rests for as long as the server took. */
#pragma once

#include "doctor/collect/probe.h"
#include "doctor/collect/sample.h"

struct walk {
    /* Sets the database and the cursor of a batch, and may change `wanted`. False ends the walk.
     * The batch before has its names by then. */
    bool (*plan)(void *context, struct batch *batch);
    void (*named)(void *context, const struct batch *batch);
    void (*take)(void *context, struct batch *batch);
    void *context;
};

struct walker {
    struct prober *prober;
    const struct sample_options *options;
    int64_t started, round_trip;
    size_t batch_size;
    double total;   /* for the progress callback */
    double visited; /* keys, which is what the rate limits */
    bool was_slow;  /* the last round */
    bool cancelled;
};

bool walker_run(struct walker *walker, const struct walk *walk, struct error *error);
/* Seconds since the start. */
double walker_age(const struct walker *walker);
