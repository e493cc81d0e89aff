/* The sums over the keys of one pattern. */
#pragma once

#include "doctor/shape.h"
#include "doctor/tally.h"

enum {
    GROUP_LOSSES = 4
};

/* What rounding up to one class costs. All but `granted` are weighted sums. */
struct loss {
    double granted, bytes, values, value_size, fitting_size;
};

/* Starts as zeros. Of its classes and losses it keeps the largest. */
struct group {
    char shape[SHAPE_SIZE];
    struct pattern sums; /* without its name, type and typical value */
    double type_bytes[SURVEY_TYPES];
    struct loss losses[GROUP_LOSSES];
};

/* `type` is the place of the key's type in the survey's list. */
void group_add(struct group *group, const struct key_facts *key, size_t type);
void group_merge(struct group *group, const struct group *other);

size_t group_type(const struct group *group);
void group_describe(const struct group *group, double scale, const struct type_total *types,
                    struct pattern *pattern);
