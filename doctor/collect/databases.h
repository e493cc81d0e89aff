/* What INFO says of each of a server's databases. */
#pragma once

#include "doctor/collect/link.h"
#include "doctor/survey.h"

struct database {
    int number;
    double keys, expires;
    double mean_ttl_ms;
    bool field_deadlines;
};

/* The longest value of any type, by the histograms of Redis 8 and snug. A string's length counts
 * for less than a collection's. */
struct longest_value {
    int database;
    char type[SURVEY_TYPE_SIZE]; /* empty if nothing is known */
    double length;               /* at least this, and less than twice as much */
    double bytes;                /* a floor to what it takes */
};

struct databases {
    struct database *list; /* those with keys, the smallest first */
    size_t count;
    double keys;
    struct longest_value longest;
};

/* Where INFO has no keyspace section, DBSIZE speaks for database 0. */
bool databases_read(struct link *link, struct databases *databases, struct error *error);
void databases_free(struct databases *databases);

/* The number after a label, such as "\nexpired_keys:", or 0. */
double info_number(const char *text, const char *label);
