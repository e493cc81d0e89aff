/* Runs `snug trace --json`. Where this user or kernel cannot trace, the test is skipped. */
#pragma once

#include <jansson.h>

#include "tests/support/process.h"
#include "tests/support/test.h"

/* The kernel takes most of a second to remove the uprobes in the C library. This option sets none,
 * for tests that are not about system calls. */
#define FEW_PROBES "--raw-syscalls"

void require_tracing(void);

/* Returns once counting has begun. `options` is NULL or ARGV(...); with pid 0 they name a server.
 */
struct process *tracing_start(pid_t pid, const char *const options[]);

/* Waits for the tracer to succeed, and returns its lines as an array. The totals are the last. */
json_t *tracing_lines(struct process *tracer);
json_t *tracing_totals(struct process *tracer);

/* Interrupts the tracer, and returns the totals. */
json_t *tracing_stop(struct process *tracer);

/* The integer at "key" or "key.key", which must be there. */
long long traced(const json_t *line, const char *path);

#define assert_within(percent, value, expected)                                                    \
    assert_in_range(value, (expected) * (100 - (percent)) / 100,                                   \
                    (expected) * (100 + (percent)) / 100)
