/*
 * Counts, in the kernel, what happens to the memory of one local process: all of its threads, and
 * the pages that its forked children copy. The process needs no change, and is never stopped.
 *
 * A source that the kernel or the program lacks is dropped, with a note in the figures.
 */
#pragma once

#include <sys/types.h>

#include "doctor/error.h"
#include "doctor/kernel.h"

struct tracer;

/* Zeroed options cost a busy server little. Each of these slows most of its commands. */
struct tracer_options {
    bool eviction;
    bool allocs;
    bool raw_syscalls; /* see them in the kernel, and so also those that bypass the C library */
};

/*
 * `pid` is as this process sees it; the target may be in a pid namespace below. If the kernel or
 * the user cannot trace, the error says what is missing and how to get it. Opening and closing can
 * each take some tenths of a second.
 */
struct tracer *tracer_open(pid_t pid, struct tracer_options options, struct error *error);
void tracer_close(struct tracer *tracer); /* accepts NULL */

/* The totals since the tracer was opened; kernel_subtract() makes intervals. Never blocks. */
void tracer_read(struct tracer *tracer, struct kernel_figures *figures);

/* The totals can still be read afterwards. */
bool tracer_target_exited(const struct tracer *tracer);

/* For poll(): readable once the target has exited. It belongs to the tracer. */
int tracer_exit_descriptor(const struct tracer *tracer);
