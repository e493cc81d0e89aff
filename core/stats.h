/* The counters of INFO. CONFIG RESETSTAT zeroes them all. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The recent speed of a counter: the mean of its last samples. */
struct rate {
    uint64_t last_total;
    int64_t last_time;
    double samples[16];
    unsigned next;
};

void rate_sample(struct rate *rate, uint64_t total, int64_t now);
double rate_per_second(const struct rate *rate);

struct stats {
    uint64_t connections;
    uint64_t rejected_connections;
    uint64_t query_limit_disconnections;
    uint64_t commands;
    uint64_t error_replies;
    uint64_t reads;
    uint64_t writes;
    uint64_t bytes_in;
    uint64_t bytes_out;
    uint64_t keyspace_hits;
    uint64_t keyspace_misses;
    uint64_t expired_keys;
    size_t peak_memory;

    struct rate command_rate;
    struct rate input_rate;
    struct rate output_rate;
};
