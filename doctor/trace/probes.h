/*
 * Attaches the programs to the target's own code: to snug-server's USDT probes, to functions of
 * Redis and Valkey, to the C library and to the allocator. Files are reached through /proc, so they
 * may be in another mount namespace, or deleted.
 */
#pragma once

#include <sys/types.h>

#include "doctor/error.h"
#include "doctor/kernel.h"
#include "doctor/trace/links.h"

/*
 * `source` is TRACED_SYSCALLS, TRACED_DEFRAG or a later one. TRACED_ALLOCS also sets `quantum`, the
 * step between the allocator's small size classes. A failure may leave some links behind.
 */
bool probes_attach(struct links *links, const struct bpf_object *programs, pid_t pid,
                   enum kernel_source source, unsigned *quantum, struct error *error);
