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

static inline bool set_can_pack(const struct packing_limits *limits, size_t count, size_t longest)
{
    return count <= (size_t)limits->set_max_listpack_entries &&
           longest <= (size_t)limits->set_max_listpack_value;
}
