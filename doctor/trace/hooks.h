/* Attaches the programs to the kernel: to its tracepoints, and to its page-fault events. */
#pragma once

#include "doctor/error.h"
#include "doctor/kernel.h"
#include "doctor/trace/links.h"

/* `source` comes before TRACED_DEFRAG. A failure may leave some links behind. */
bool hooks_attach(struct links *links, const struct bpf_object *programs, enum kernel_source source,
                  struct error *error);
