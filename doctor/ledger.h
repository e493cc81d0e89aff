/* Splits a total into lines that add up to it exactly: the last line is whatever remains. */
#pragma once

#include "doctor/snapshot.h"

enum account {
    /* Of RSS. */
    ACCOUNT_DATA,
    ACCOUNT_ROUNDING,
    ACCOUNT_EXPIRED,
    ACCOUNT_TABLES,
    ACCOUNT_CLIENTS,
    ACCOUNT_REPLICATION,
    ACCOUNT_AOF,
    ACCOUNT_SCRIPTS,
    ACCOUNT_STARTUP,
    ACCOUNT_HOLES,
    ACCOUNT_PADDING,
    ACCOUNT_DIRTY,
    ACCOUNT_METADATA,
    ACCOUNT_OUTSIDE,
    ACCOUNT_SWAPPED,   /* negative */
    ACCOUNT_UNTOUCHED, /* negative */

    /* Of a cgroup's usage. */
    ACCOUNT_SERVER,
    ACCOUNT_CHILD,
    ACCOUNT_PAGE_CACHE,
    ACCOUNT_SOCKETS,
    ACCOUNT_KERNEL,
    ACCOUNT_NEIGHBOURS,

    ACCOUNT_UNEXPLAINED,
    ACCOUNTS
};

/* For choosing a colour. */
enum account_kind {
    KIND_DATA,
    KIND_BUFFER,
    KIND_WASTE,
    KIND_FIXED,
};

struct account_row {
    const char *name;
    enum account_kind kind;
    const char *help; /* what makes it smaller, or "" */
};

extern const struct account_row account_rows[ACCOUNTS];

/* Whole numbers of bytes. A line that cannot be told apart from the others is unknown. */
struct ledger {
    double total; /* if this is unknown, so is every line */
    double bytes[ACCOUNTS];
    bool estimated[ACCOUNTS];
};

/* Its total is RSS. Where that is unknown, it is the allocator's resident bytes. */
void ledger_of_process(struct ledger *ledger, const struct snapshot *snapshot);
void ledger_of_cgroup(struct ledger *ledger, const struct snapshot *snapshot);

/* Whether the server runs on jemalloc and gives its figures. If not, much is unexplained. */
bool ledger_sees_allocator(const struct snapshot *snapshot);

/* Whether used_memory includes Lua's heap. Redis and Valkey leave it out. */
bool ledger_counts_lua(const struct snapshot *snapshot);

/* What packing the slabs would give back. */
double ledger_reclaimable(const struct ledger *ledger, const struct snapshot *snapshot);
