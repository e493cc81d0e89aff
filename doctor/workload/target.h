/* The server of a run, as whatever opens a connection to it needs to know it. */
#pragma once

#include <stdatomic.h>

#include "doctor/collect/link.h"

struct target {
    struct address address;
    bool is_private;
    atomic_bool closed; /* it is being tidied up, by any thread: send nothing more */
};

static inline bool target_is_open(const struct target *target, struct error *error)
{
    return !atomic_load(&target->closed) || error_set(error, "interrupted");
}

static inline struct link *target_connect(const struct target *target, struct error *error)
{
    return target->is_private ? link_open_private(target->address.path, error)
                              : link_open(&target->address, error);
}
