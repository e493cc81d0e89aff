/* Prints the kernel's figures, for people or as JSON lines. */
#pragma once

#include <sys/types.h>

#include "doctor/kernel.h"

enum trace_end {
    TRACE_TIME_UP,
    TRACE_INTERRUPTED,
    TRACE_TARGET_EXITED,
};

/* `elapsed_ns` is the time from the start of the trace to the end of the interval. */
struct trace_format {
    void (*start)(pid_t pid, const struct kernel_figures *figures);
    void (*interval)(pid_t pid, const struct kernel_figures *figures, int64_t elapsed_ns);
    void (*totals)(pid_t pid, const struct kernel_figures *figures, enum trace_end end);
};

extern const struct trace_format trace_text;
extern const struct trace_format trace_json;
