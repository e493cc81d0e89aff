/*
 * A numbered family of string keys, and a model of what the server should hold for each.
 *
 * A value, size included, is a function of the seed, the key's number and its version. The model
 * is therefore two bytes a key, and yet predicts every reply.
 */
#pragma once

#include "doctor/workload/value.h"

enum {
    KEYSET_PREFIX_MAX = 64,
    KEYSET_DIGITS = 9,
    KEYSET_NAME_MAX = KEYSET_PREFIX_MAX + KEYSET_DIGITS,
    KEYSET_COUNT_MAX = 999999999,
};

/* One key at one time. Each change raises the version, which is odd while the key exists. */
struct key {
    uint32_t number;
    uint16_t version;
};

struct keyset {
    char prefix[KEYSET_PREFIX_MAX];
    size_t prefix_length;
    uint32_t count; /* keys are numbered from 0 to count - 1 */
    uint32_t live;
    struct sizes sizes;
    uint64_t seed;
    uint16_t *versions;
};

/* All keys start absent. The arguments are within the limits above; false is out of memory. */
bool keyset_init(struct keyset *keys, const char *prefix, uint32_t count, struct sizes sizes,
                 uint64_t seed);
void keyset_free(struct keyset *keys);

static inline struct key keyset_key(const struct keyset *keys, uint32_t number)
{
    return (struct key){number, keys->versions[number]};
}

static inline bool key_is_live(struct key key)
{
    return key.version & 1;
}

/* Note in the model that a key is being given a new value, or deleted. */
void keyset_write(struct keyset *keys, uint32_t number);
void keyset_delete(struct keyset *keys, uint32_t number);

/* All names have the same length, so that equal values fall in one size class. */
static inline size_t keyset_name_length(const struct keyset *keys)
{
    return keys->prefix_length + KEYSET_DIGITS;
}

/* These write exactly the name's or the value's bytes, with no terminator. */
void keyset_name(const struct keyset *keys, uint32_t number, char *out);
size_t keyset_value_size(const struct keyset *keys, struct key key);
void keyset_value(const struct keyset *keys, struct key key, char *out, size_t size);

bool keyset_value_equals(const struct keyset *keys, struct key key, const char *bytes, size_t size);
