/* What a sample of the keys says about all of them.
 *
 * Counts and bytes are scaled up to the whole server, so they are estimates unless `exact` is set.
 * Names are escaped already, and are printable ASCII. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    SURVEY_NAME_SIZE = 128,
    SURVEY_TYPE_SIZE = 16,
    SURVEY_PATTERNS = 64,
    SURVEY_BIG_KEYS = 10,
    SURVEY_TYPES = 12,
    PATTERN_CLASSES = 24,
};

/* A pattern's allocations in one size class. */
struct tenancy {
    double class_size;
    double objects;
};

struct pattern {
    char name[SURVEY_NAME_SIZE]; /* "user:*:cart" */
    char example[SURVEY_NAME_SIZE];
    char type[SURVEY_TYPE_SIZE]; /* the one with the most bytes */
    double sampled;              /* keys really seen */
    double keys, bytes;
    double expiring_keys, expiring_bytes;

    /* What rounding up to size classes adds, inside `bytes`; and, for the allocation that loses
     * most, the size of a typical value, its class, and the longest value that fits the class
     * below. */
    double rounding_bytes;
    double value_size, value_class, fitting_value_size;

    /* Collections that are short enough to be packed, and are not: what they take, what they would
     * take packed, and why (the longest element that was seen, or a field's deadline). */
    double unpacked_keys, unpacked_bytes, packed_bytes;
    double longest_element;
    bool field_deadlines;

    struct tenancy classes[PATTERN_CLASSES]; /* most bytes first; unused ones are zero */
};

struct big_key {
    char name[SURVEY_NAME_SIZE];
    char type[SURVEY_TYPE_SIZE];
    double database;
    double bytes;
    double length; /* elements, or a string's bytes */
    bool expires;
};

struct type_total {
    char name[SURVEY_TYPE_SIZE]; /* as TYPE says, and "hyperloglog" */
    char example[SURVEY_NAME_SIZE];
    double keys, bytes;
};

/* Deadlines within a minute, ten minutes, an hour, six hours, a day, a week, later, and never. */
enum {
    HORIZONS = 8
};

struct survey {
    double sampled; /* 0 if no keys were looked at */
    double keys, bytes;
    double expiring_bytes;
    bool exact; /* every key was seen */
    /* The server could not give lengths without counting that as a use. Rounding is then unknown,
     * HyperLogLogs pass for strings, and `packed_bytes` is a guess. */
    bool without_lengths;
    char caveat[SURVEY_NAME_SIZE]; /* what else the server withheld, or empty */
    double hits_added;             /* to keyspace_hits, by the sample itself */

    /* What the keys that were seen do not explain, if that is much: a few huge keys, most likely.
     * The server's histograms may give the type of the longest, and a floor to its length. */
    double unseen_bytes, unseen_length;
    char unseen_type[SURVEY_TYPE_SIZE];

    /* Keys that had expired and were still held. Those that the sample met are gone now. */
    double dead_met, dead_keys, dead_bytes;

    /* The one second in which the most keys will expire. */
    double spike_sampled, spike_keys, spike_bytes, spike_in_seconds;
    double spike_sharpness; /* the share of them that is due within the same tenth of it */
    char spike_pattern[SURVEY_NAME_SIZE];

    double horizon_bytes[HORIZONS];

    /* Each list has the most bytes first. The last pattern may be "(other)". */
    struct pattern patterns[SURVEY_PATTERNS];
    struct big_key big_keys[SURVEY_BIG_KEYS];
    struct type_total types[SURVEY_TYPES];
    size_t pattern_count, big_key_count, type_count;
};
