/* Makes a whole set from distinct members, in the smallest form that holds them. */
#pragma once

#include "core/base/buffer.h"
#include "core/store/members.h"

enum {
    SET_BUILDER_SCRATCH = 4096
};

struct set_builder {
    struct store *store;
    size_t count;
    size_t longest; /* as text, while that matters */
    bool has_text;
    bool failed;
    bool repeated; /* only a large set notices, and then is not stored */

    struct buffer run; /* the members, as elements */
    char scratch[SET_BUILDER_SCRATCH];
};

void set_builder_open(struct set_builder *builder, struct store *store);
/* A visitor, whose context is the builder. */
void set_builder_add(void *context, const struct pair *pair);
bool set_builder_is_large(const struct set_builder *builder);
/* Replaces any value with the set, which must have a member. False if memory has run out, and then
 * the key has not changed. */
bool set_builder_store(struct set_builder *builder, struct key *key, int64_t deadline);
void set_builder_close(struct set_builder *builder);
