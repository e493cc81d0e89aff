/* Draws members of a hash or set at random, each as likely as any other. The collection must not be
 * empty, nor change while the sampler is open. */
#pragma once

#include "core/store/members.h"

struct sampler {
    struct store *store;
    const struct entry *entry;
    size_t size;
    bool distinct;

    /* Many draws are made from a list of all members, whose first `left` can still be drawn. */
    struct pair *urn;
    size_t left;
    /* Few are made by rank. Unless they may repeat, these are the ranks that have been drawn. */
    struct map drawn;
};

/* For `draws` calls of sampler_draw(), which if they are `distinct` must not exceed the members. */
void sampler_open(struct sampler *sampler, struct store *store, const struct entry *entry,
                  size_t draws, bool distinct);
struct pair sampler_draw(struct sampler *sampler);
void sampler_close(struct sampler *sampler);
