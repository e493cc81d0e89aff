/* The counters of INFO. CONFIG RESETSTAT zeroes them all. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "core/eviction.h"
#include "core/expiry.h"
#include "core/replicate/replication.h"
#include "core/reply.h"

/* The recent speed of a counter: the mean of its last samples. */
struct rate {
    uint64_t last_total;
    int64_t last_time;
    double samples[16];
    unsigned next;
};

void rate_sample(struct rate *rate, uint64_t total, int64_t now);
double rate_per_second(const struct rate *rate);

/* The highest value of the last four to eight seconds. */
struct peak {
    size_t current;
    size_t previous;
    int64_t period;
};

static inline void peak_note(struct peak *peak, size_t value)
{
    if (value > peak->current)
        peak->current = value;
}

void peak_age(struct peak *peak, int64_t now);
size_t peak_recent(const struct peak *peak);

/* Codes beyond this many are counted only in the total. */
enum {
    ERROR_CODE_LIMIT = 32
};

struct error_count {
    char code[ERROR_CODE_SIZE];
    uint64_t count;
};

struct stats {
    uint64_t connections;
    uint64_t rejected_connections;
    uint64_t query_limit_disconnections;
    uint64_t output_limit_disconnections;
    uint64_t commands;
    uint64_t error_replies;
    uint64_t reads;
    uint64_t writes;
    uint64_t bytes_in;
    uint64_t bytes_out;
    uint64_t keyspace_hits;
    uint64_t keyspace_misses;
    uint64_t evicted_scripts;
    struct expiry_stats expired;
    struct eviction_stats evicted;
    struct replication_stats replication;
    size_t peak_memory;
    uint64_t forks;
    int64_t fork_ns; /* of the latest */

    struct rate command_rate;
    struct rate input_rate;
    struct rate output_rate;
    struct peak input_peak; /* of one client's buffer */
    struct peak output_peak;
    struct error_count errors[ERROR_CODE_LIMIT];
};

/* Counts the error that `reply` ends with, once. False if there is none. */
bool stats_count_error(struct stats *stats, struct reply *reply);
