/* A small set of integers inside its key's entry. The body is a byte that gives a width of 1 to 8,
 * and the integers in ascending order, each that wide. The width never shrinks. */
#pragma once

#include "core/store/atom.h"
#include "core/store/keyspace.h"

size_t intset_count(const struct entry *entry);
int64_t intset_at(const struct entry *entry, size_t rank);
bool intset_contains(const struct entry *entry, int64_t value);
void intset_each(const struct entry *entry, pair_visitor *visit, void *context);

/* These return whether the set has changed. Adding creates an absent key. */
bool intset_add(struct key *key, int64_t value);
bool intset_remove(struct key *key, int64_t value);

/* Replaces any value with one or more distinct integers, which it sorts in place. */
void intset_assign(struct key *key, int64_t *values, size_t count, int64_t deadline);
