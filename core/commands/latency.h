/* The stalls that reached latency-monitor-threshold: for each cause, the worst in each of the
 * latest seconds that had one. Like the slow log, it is outside the heap. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum latency_event {
    LATENCY_COMMAND,
    LATENCY_FAST_COMMAND,
    LATENCY_DEFRAG,
    LATENCY_EXPIRY,
    LATENCY_EVICTION,
    LATENCY_FORK,
    LATENCY_EVENTS,
};

struct latency {
    struct latency_history *histories[LATENCY_EVENTS]; /* NULL until there is a sample */
};

struct server;

void latency_note(struct server *server, enum latency_event event, int64_t duration_ns);

/* Forgets all, and returns how many events had a history. */
size_t latency_clear(struct latency *latency);
