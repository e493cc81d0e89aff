/* The subcommands of MEMORY that answer in figures. */
#pragma once

#include "core/commands/call.h"

void memory_stats(struct call *call);
void memory_bins(struct call *call);
