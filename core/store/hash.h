/* Hash values. All that they share with sets, which is most of reading, is in members.h.
 *
 * A hash becomes a *timed* kind when a field first gets a deadline, and stays one. So other hashes
 * pay nothing for deadlines. A large one changes in no other way. The run of a packed one becomes
 *
 *     name | value | deadline | name | value | deadline | ... | bound
 *
 * Each deadline is an integer element, of one byte where there is none. The bound is no later than
 * the first of them, and is made exact whenever it passes.
 *
 * Nothing here knows the time: whoever finds the key first removes the fields that are due, or
 * at least those that it will use. */
#pragma once

#include "core/store/members.h"

extern const struct kind_ops hash_packed_ops;
extern const struct kind_ops hash_large_ops;
extern const struct kind_ops hash_packed_timed_ops;
extern const struct kind_ops hash_large_timed_ops;

/* `value` is valid until the key changes. An integer is spelled out in `room`. */
bool hash_get(const struct store *store, const struct entry *entry, struct bytes field,
              char room[static INTEGER_TEXT_SIZE], struct bytes *value);

/* Creates the key if it is absent. `batch` is how many fields the caller is setting in all: if they
 * could not be packed, the hash becomes large at once. */
enum put_result hash_put(struct key *key, struct bytes field, struct bytes value, int64_t deadline,
                         size_t batch);

/* False if there is no such field, or no key. */
bool hash_get_deadline(const struct key *key, struct atom field, int64_t *deadline);
/* The field must be present. */
void hash_set_deadline(struct key *key, struct atom field, int64_t deadline);
