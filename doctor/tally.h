/* Adds up facts about keys, one at a time, into a survey. It infers their patterns, and its memory
 * is bounded however many keys and patterns there are. It needs only libc. */
#pragma once

#include <stdint.h>

#include "doctor/survey.h"

enum {
    KEY_BLOCKS = 10
};

/* Allocations of one size class. */
struct block {
    double size, count;
};

/* What is not known is left zero. */
struct key_facts {
    const char *name; /* any bytes */
    size_t name_length;
    const char *type; /* as TYPE says, or "hyperloglog" */
    int database;
    double weight; /* how many keys this one stands for; 0 for one that is only a big key */

    double bytes;  /* all that it takes, at size classes */
    double length; /* elements, or a string's bytes */
    bool expires;
    int64_t deadline_ms; /* Unix time */

    struct block blocks[KEY_BLOCKS];

    /* The allocation that holds a string's bytes, or a packed collection: the size asked for, its
     * class, the class below that, and how much of it is the value itself. */
    double asked, granted, class_below, value_size;

    /* For a collection that is short enough to be packed, and is not. */
    double packed_bytes; /* what `bytes` would be */
    double longest_element;
    bool field_deadlines;

    /* How many more keys, whose rounding and packing were not looked into, this one speaks for. */
    double proxies;
};

struct tally;

/* `now_ms` is the server's Unix time. `expected` is roughly how many keys will be added, and only
 * sizes the tables. Returns NULL if memory is short. */
struct tally *tally_new(int64_t now_ms, size_t expected);
void tally_free(struct tally *tally); /* accepts NULL */

void tally_add(struct tally *tally, const struct key_facts *key);
/* Whether a key of this size would be among the biggest so far. */
bool tally_is_big(const struct tally *tally, double bytes);
/* The weighted bytes so far. */
double tally_bytes(const struct tally *tally);
/* Fills in what the keys tell, and clears the rest of the survey. Every weight is
 * multiplied by `scale`, for a caller that learns only at the end what share of the keys it saw.
 * Nothing may be added afterwards. */
void tally_finish(struct tally *tally, double scale, struct survey *survey);
