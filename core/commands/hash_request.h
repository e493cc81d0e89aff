/* The arguments of the hash commands that say FIELDS. Each function takes a request that is all
 * zero, and is false if it has replied with an error. */
#pragma once

#include "core/commands/deadline.h"

struct hash_request {
    const struct bytes *fields; /* for HSETEX, each is followed by its value */
    size_t count;
    enum {
        DEADLINE_UNSAID,
        DEADLINE_GIVEN,
        DEADLINE_REMOVED,
        DEADLINE_KEPT,
    } change;
    int64_t deadline;    /* if given; it may have passed */
    unsigned conditions; /* of enum deadline_condition */
    bool if_all_absent;
    bool if_all_present;
};

/* For a command that takes nothing but its key and the fields. */
bool hash_request_of_fields(struct call *call, struct hash_request *request);
bool hash_request_of_hexpire(struct call *call, struct time_form form,
                             struct hash_request *request);
bool hash_request_of_hgetex(struct call *call, struct hash_request *request);
bool hash_request_of_hsetex(struct call *call, struct hash_request *request);
