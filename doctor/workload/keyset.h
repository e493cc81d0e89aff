/*
 * A numbered family of keys, and a model of what the server should hold for each. In a keyset of
 * collections the numbers are members, dealt in turn to the keys; here they too are called keys.
 *
 * A value, size included, is a function of the seed, the key's number and its version. The model
 * is therefore two bytes a key, and yet predicts every reply. A TTL takes sixteen more.
 */
#pragma once

#include "doctor/workload/value.h"

enum {
    KEYSET_PREFIX_MAX = 96,
    KEYSET_DIGITS = 9,
    KEYSET_NAME_MAX = KEYSET_PREFIX_MAX + KEYSET_DIGITS,
    KEYSET_COUNT_MAX = 999999999,
};

enum keyset_type {
    KEYSET_STRING,
    KEYSET_APPENDED, /* a string that each write makes longer, by a piece of the key's own size */
    KEYSET_HASH,
    KEYSET_LIST, /* from here on a member is its number and a value, and that never changes */
    KEYSET_SET,
    KEYSET_ZSET, /* but its score does */
    KEYSET_TYPES
};

/* On clock_now(): the server's clock starts a TTL somewhere between the command and its reply. */
struct lifetime {
    int64_t earliest_end, latest_end;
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
    enum keyset_type type;
    uint32_t collections; /* of members; otherwise the count */
    struct sizes sizes;
    uint64_t seed;
    uint16_t *versions;
    struct sizes ttls;          /* in milliseconds */
    struct lifetime *lifetimes; /* NULL without TTLs; as of the last write that was answered */
};

/* All keys start as absent strings. The arguments are within the limits above; false is out of
 * memory. */
bool keyset_init(struct keyset *keys, const char *prefix, uint32_t count, struct sizes sizes,
                 uint64_t seed);
/* For strings, before any is written. False is out of memory. */
bool keyset_expire(struct keyset *keys, struct sizes ttls);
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

/* These write exactly the name's or the value's bytes, with no terminator. The value is what a
 * write sends: for an appended key, its last piece. */
void keyset_name(const struct keyset *keys, uint32_t number, char *out);
size_t keyset_value_size(const struct keyset *keys, struct key key);
void keyset_value(const struct keyset *keys, struct key key, char *out, size_t size);

uint32_t keyset_score(const struct keyset *keys, struct key key); /* at most KEYSET_COUNT_MAX */
uint32_t keyset_ttl(const struct keyset *keys, struct key key);

/* Of all that a live key holds. */
size_t keyset_length(const struct keyset *keys, struct key key);
bool keyset_value_equals(const struct keyset *keys, struct key key, const char *bytes, size_t size);
