/* `snug top` without a screen: one line for each server and interval, as text or JSON. */
#pragma once

#include <stdint.h>

#include "tui/watch/watch.h"

/* Prints `count` lines for each server, or with 0 goes on to the end of the replay or for ever. If
 * the reader of a pipe leaves, the process dies of SIGPIPE. */
bool top_print_lines(struct watch *watch, uint64_t count, bool json, struct error *error);
