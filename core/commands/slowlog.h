/* The latest commands that took longer than slowlog-log-slower-than.
 *
 * It is outside the heap, so that used_memory depends on the data and not on what was slow. */
#pragma once

#include <sys/queue.h>

#include "defrag/heap.h"

struct slowlog {
    TAILQ_HEAD(slow_commands, slow_command) commands; /* newest first */
    size_t count;
    int64_t next_id;
};

struct call;

/* Logs a command that has just run, if it was slow. */
void slowlog_note(const struct call *call, int64_t duration_ns);

/* Keeps the newest `count`. */
void slowlog_trim(struct slowlog *log, size_t count);
