/* Keys and fields whose time has come.
 *
 * Whatever looks for one deletes it. The rest are found through each keyspace's schedule, by two
 * cycles. SLOW starts at each tick, and may use a quarter of the time to the next. While that is
 * not enough, FAST adds up to a millisecond in every two, as long as the server is awake anyway.
 * Both spend their time in short slices. `active-expire-effort` raises both budgets. */
#pragma once

#include "core/store/keyspace.h"

struct expiry {
    int64_t due;    /* of the next slice, or NEVER */
    int64_t budget; /* left to the cycle under way, in nanoseconds */
    bool behind;    /* the last cycle ran out of time */
    bool off;       /* for tests */
    bool applying;  /* a command of a log or a primary is running, so nothing has expired */
    int64_t fast_due;
    size_t next_space;
};

struct expiry_stats {
    uint64_t keys;
    uint64_t keys_active; /* those that nothing had looked for */
    uint64_t fields;
    uint64_t fields_active;
    uint64_t cycles_cut_short;
    int64_t ns;
};

struct server;

bool expiry_has_passed(const struct server *server, int64_t deadline);

/* Looks a key up. If it has expired it is deleted and found absent; so are its expired fields.
 * While server_keeps_keys(), only `writing` deletes: a reader just finds the key absent, and has
 * veil.h for the fields. */
struct key expiry_find(struct server *server, struct keyspace *space, struct bytes name,
                       bool writing);
/* The same for a command on `count` fields at most, which are among `fields`. If very many have
 * expired, the others are left for later. With a count of 0 none is left. */
struct key expiry_find_fields(struct server *server, struct keyspace *space, struct bytes name,
                              bool writing, const struct bytes *fields, size_t count);

/* Whether a key that is present may have fields that have expired. */
bool expiry_has_due_fields(const struct server *server, const struct key *key);

/* Deletes one lane's worth of what is due, in the next database that has any. False if none has. */
bool expiry_step(struct server *server);

/* If not, no key or field that has expired is left. */
bool expiry_is_due(const struct server *server);

/* Starts the SLOW cycle. */
void expiry_tick(struct server *server);
/* Runs a slice if one is due. No command may be under way. */
void expiry_run(struct server *server);

/* Over all databases. */
struct backlog expiry_backlog(const struct server *server);
