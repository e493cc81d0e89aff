/* The rules. Each family keeps its own rows, from which the manual's table is made too. */
#pragma once

#include "doctor/rules/check.h"

struct rule {
    const char *id;
    void (*check)(struct check *check);
    const char *trouble; /* what it means */
    const char *test;    /* when it is a warning */
};

/* Each ends in a row of zeros. */
extern const struct rule allocator_rules[], system_rules[], capacity_rules[], eviction_rules[],
    expiry_rules[], buffer_rules[], replication_rules[], key_rules[], cluster_rules[],
    migration_rules[];

/* Those that diagnose() runs. Ends in NULL. */
extern const struct rule *const rule_families[];
