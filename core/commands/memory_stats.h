/* The subcommands of MEMORY that answer in figures. */
#pragma once

#include "core/commands/call.h"

void memory_stats(struct call *call);
void memory_bins(struct call *call);
void memory_heapmap(struct call *call);

static inline bool memory_can_see_slabs(struct call *call)
{
    return call->server->heap->can_defrag ||
           call_fail(call, "ERR this jemalloc does not report slab utilization");
}
