#include "doctor/workload/bulk.h"

#include <math.h>

#include "doctor/workload/random.h"

enum {
    BYTES_IN_FLIGHT = 256 << 10
};

static unsigned depth_for(const struct sizes *sizes)
{
    double typical = sizes->sigma > 0 ? sizes->median : sizes->max;
    return (unsigned)fmin(2 + BYTES_IN_FLIGHT / (typical + 1), PIPELINE_DEPTH_MAX);
}

bool bulk_apply(const char *socket_path, struct keyset *keys, enum operation operation,
                struct selection selection, struct tally *tally, struct error *error)
{
    struct pipeline *pipeline = pipeline_open(socket_path, keys, tally, error);
    if (!pipeline)
        return false;

    unsigned depth = depth_for(&keys->sizes);
    bool ok = true;
    for (uint32_t number = selection.from; ok && number < selection.to; number += selection.every) {
        if (random_unit(&selection.seed) >= selection.fraction ||
            !operation_suits(operation, keyset_key(keys, number)))
            continue;
        ok = pipeline_push(pipeline, operation, number, error);
        /* The server works on one half while the other is being made. */
        if (ok && pipeline_pending(pipeline) == depth)
            ok = pipeline_drain(pipeline, depth / 2, error);
    }
    ok = ok && pipeline_drain(pipeline, 0, error);
    pipeline_close(pipeline);
    return ok;
}
