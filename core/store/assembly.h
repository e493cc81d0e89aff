/* Makes a collection from members that come one at a time, and that may turn out to repeat.
 *
 * While they could be packed they are gathered in a run, which becomes the entry's body in one
 * allocation. One assembly serves for value after value, and keeps its buffers between them. */
#pragma once

#include "core/store/set_builder.h"
#include "core/store/zset_draft.h"

enum assembly_result {
    ASSEMBLY_OK,
    ASSEMBLY_REPEAT, /* a member came twice */
    ASSEMBLY_NO_MEMORY,
};

struct assembly {
    struct key *key;
    enum value_type type;
    size_t expected;
    size_t count;
    enum assembly_result result; /* once it is not OK, members are ignored */

    bool gathering; /* in `run`; otherwise members go into the key, or into one of the next two */
    bool packable;  /* a hash that is not is made from its run too, as a large one */
    struct buffer run;
    struct set_builder set;
    struct draft draft;
    size_t last_item;   /* where in `run` a sorted set's is */
    struct buffer seen; /* a table for finding repeats */
};

void assembly_init(struct assembly *assembly, struct store *store);
void assembly_free(struct assembly *assembly);

/* The key is absent. `expected` only chooses a form, and need not be true. */
void assembly_begin(struct assembly *assembly, struct key *key, enum value_type type,
                    size_t expected);

/* For a list, a set or a hash. Only a hash has use for more than the name. */
void assembly_add(struct assembly *assembly, const struct pair *pair);
void assembly_add_item(struct assembly *assembly, struct zset_item item);

/* Must follow every beginning. Without members the key stays absent. After a failure it may hold
 * some of them. */
enum assembly_result assembly_end(struct assembly *assembly, int64_t deadline);
