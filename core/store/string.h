/* String values: text in the entry, an integer in as few bytes as hold it, or a *blob* with an
 * allocation of its own. */
#pragma once

#include "core/base/number.h"
#include "core/store/keyspace.h"

extern const struct kind_ops string_packed_ops;
extern const struct kind_ops string_blob_ops;

/* Valid until the key changes. An integer is spelled out in `room`. */
struct bytes string_get(const struct entry *entry, char room[static INTEGER_TEXT_SIZE]);
size_t string_length(const struct entry *entry);
bool string_get_integer(const struct entry *entry, int64_t *value);

/* These create the key, or replace its value of any type. `value` must not point into that.
 * False if memory ran out, and then nothing has changed. */
bool string_set(struct key *key, struct bytes value, int64_t deadline);
void string_set_integer(struct key *key, int64_t value, int64_t deadline);

/* Returns the bytes of a string, to be changed in place, first padding it with zeros to `length`
 * if it is shorter or absent. NULL if memory ran out, and then nothing has changed. */
char *string_open(struct key *key, size_t length);
