/* Deadlines as arguments. */
#pragma once

#include "core/commands/call.h"

/* How a time is given or wanted. */
struct time_form {
    int64_t unit_ms;
    bool relative;
};

#define SECONDS_FROM_NOW ((struct time_form){1000, true})
#define MILLISECONDS_FROM_NOW ((struct time_form){1, true})
#define UNIX_SECONDS ((struct time_form){1000, false})
#define UNIX_MILLISECONDS ((struct time_form){1, false})

#define DEADLINE_SYNTAX                                                                            \
    "EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds"

/* Recognises EX, PX, EXAT and PXAT. */
bool deadline_option(struct bytes word, struct time_form *form);

/* Turns an argument of at least `least` into Unix milliseconds, or replies with an error. */
bool deadline_parse(struct call *call, struct bytes argument, struct time_form form, int64_t least,
                    int64_t *deadline);

enum deadline_condition {
    IF_NO_DEADLINE = 1 << 0,
    IF_ANY_DEADLINE = 1 << 1,
    IF_LATER = 1 << 2,
    IF_SOONER = 1 << 3,
};

/* The condition that NX, XX, GT or LT stands for, or 0. */
unsigned deadline_condition(struct bytes word);
/* A `present` of NO_DEADLINE counts as one that never comes. */
bool deadline_conditions_hold(unsigned conditions, int64_t present, int64_t wanted);
/* Replies that a time is out of range, and returns false. */
bool deadline_fail(struct call *call);

/* Whether giving this deadline deletes at once. A log or a primary sends its own deletes. */
static inline bool deadline_has_come(const struct call *call, int64_t deadline)
{
    return deadline <= (call->server->expiry.applying ? 0 : call->server->now_ms);
}

/* Gives a key that is present a deadline, or deletes it if that has come. Both announce and state
 * what they did. */
void deadline_apply(struct call *call, struct key *key, int64_t deadline);
/* False if it had none. */
bool deadline_remove(struct call *call, struct key *key);
