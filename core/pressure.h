/* Keeps resident memory near maxmemory, and under the cgroup's limit.
 *
 * Eviction bounds the data, but the holes that it leaves can double the RSS. Once that passes
 * either limit, this has the heap purged and defragmented whatever the thresholds. It never
 * evicts: that would trade many keys for few pages. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct pressure {
    int64_t due;
    size_t empty_resident; /* of the server before it had data */
    size_t cgroup_limit;   /* or 0 */
    int64_t cgroup_due;
    uint64_t checked_frees;
};

struct server;

void pressure_init(struct pressure *pressure);
/* Looks at the RSS, if that is due. */
void pressure_run(struct server *server);
