/* What the kernel knows of a local process. Reading it costs that process nothing. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "doctor/error.h"

struct process_usage {
    uint64_t rss_bytes;
    int64_t cpu_ns; /* user and system time of all its threads, past and present */
};

/*
 * Reads RSS first, so the CPU time includes all the work that led to that RSS.
 * Fails for a process that has exited, even if it has not been waited for.
 */
bool process_read_usage(pid_t pid, struct process_usage *usage, struct error *error);
