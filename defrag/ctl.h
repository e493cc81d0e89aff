/* jemalloc's mallctl tree, with printf-style names. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Reads the node into `*out`, whose type must be the one in jemalloc(3). False if the node does
 * not exist, and then `*out` is unchanged. */
#define ctl_get(out, ...) ctl_call(out, sizeof *(out), NULL, 0, __VA_ARGS__)
#define ctl_set(in, ...) ctl_call(NULL, 0, in, sizeof *(in), __VA_ARGS__)
#define ctl_do(...) ctl_call(NULL, 0, NULL, 0, __VA_ARGS__)

__attribute__((format(printf, 5, 6))) bool ctl_call(void *out, size_t out_size, void *in,
                                                    size_t in_size, const char *format, ...);

/* The `stats.*` nodes are a snapshot, and this takes a new one. */
void ctl_refresh_stats(void);
