#include "doctor/workload/bulk.h"

#include <math.h>

#include "doctor/workload/random.h"

enum {
    BYTES_IN_FLIGHT = 256 << 10
};

bool selection_next(struct selection *selection, uint32_t *number)
{
    while (selection->from < selection->to) {
        *number = selection->from;
        selection->from += selection->every;
        if (random_unit(&selection->seed) < selection->fraction)
            return true;
    }
    return false;
}

unsigned bulk_depth(const struct sizes *sizes)
{
    double typical = sizes->sigma > 0 ? sizes->median : sizes->max;
    return (unsigned)fmin(2 + BYTES_IN_FLIGHT / (typical + 1), WIRE_DEPTH_MAX);
}

bool bulk_apply(const struct target *target, struct keyset *keys, enum operation operation,
                struct selection selection, struct tally *tally, struct error *error)
{
    struct pipeline *pipeline = pipeline_open(target, keys, tally, error);
    if (!pipeline)
        return false;

    struct wire *wire = pipeline_wire(pipeline);
    unsigned depth = bulk_depth(&keys->sizes);
    bool ok = true;
    for (uint32_t number; ok && selection_next(&selection, &number);) {
        if (!operation_suits(operation, keyset_key(keys, number)))
            continue;
        ok = pipeline_push(pipeline, operation, number, error);
        /* The server works on one half while the other is being made. */
        if (ok && wire_pending(wire) == depth)
            ok = wire_drain(wire, depth / 2, error);
    }
    ok = ok && wire_drain(wire, 0, error);
    pipeline_close(pipeline);
    return ok;
}
