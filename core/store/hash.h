/* Hash values. All that they share with sets, which is most of reading, is in members.h.
 *
 * Deadlines for fields would be a third element in each record, an integer that takes one byte
 * where there is none. Only a hash that has some would pay: it would be of a further kind, and a
 * large one would have a wider record and a lower bound on the deadlines in each span of its tree.
 */
#pragma once

#include "core/store/members.h"

extern const struct kind_ops hash_packed_ops;
extern const struct kind_ops hash_large_ops;

/* `value` is valid until the key changes. An integer is spelled out in `room`. */
bool hash_get(const struct store *store, const struct entry *entry, struct bytes field,
              char room[static INTEGER_TEXT_SIZE], struct bytes *value);

/* Creates the key if it is absent. `batch` is how many fields the caller is setting in all: if they
 * could not be packed, the hash becomes large at once. */
enum put_result hash_put(struct key *key, struct bytes field, struct bytes value, size_t batch);
