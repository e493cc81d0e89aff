/* Set values. All that they share with hashes, which is most of reading, is in members.h. */
#pragma once

#include "core/store/members.h"

extern const struct kind_ops set_integers_ops;
extern const struct kind_ops set_packed_ops;
extern const struct kind_ops set_large_ops;

bool set_contains(const struct store *store, const struct entry *entry, struct bytes member);

/* Creates the key if it is absent. `batch` is how many members the caller is adding in all, or 0:
 * if that many could not be packed, the set becomes large at once. */
enum put_result set_add(struct key *key, struct atom member, size_t batch);

/* Replaces any value, and its deadline, with the members of a map that is not empty, in the
 * smallest form that holds them. The map is left empty. */
void set_assign(struct key *key, struct map *members);
