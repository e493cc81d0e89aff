#include "doctor/workload/keyset.h"

#include <stdlib.h>
#include <string.h>

#include "doctor/workload/random.h"

bool keyset_init(struct keyset *keys, const char *prefix, uint32_t count, struct sizes sizes,
                 uint64_t seed)
{
    *keys = (struct keyset){
        .prefix_length = strlen(prefix),
        .count = count,
        .collections = count,
        .sizes = sizes,
        .seed = seed,
        .versions = calloc(count, sizeof *keys->versions),
    };
    memcpy(keys->prefix, prefix, keys->prefix_length);
    return keys->versions != NULL;
}

bool keyset_expire(struct keyset *keys, struct sizes ttls)
{
    keys->ttls = ttls;
    keys->lifetimes = calloc(keys->count, sizeof *keys->lifetimes);
    return keys->lifetimes != NULL;
}

void keyset_free(struct keyset *keys)
{
    free(keys->versions);
    free(keys->lifetimes);
    keys->versions = NULL;
    keys->lifetimes = NULL;
}

void keyset_write(struct keyset *keys, uint32_t number)
{
    bool was_live = key_is_live(keyset_key(keys, number));
    keys->versions[number] = (uint16_t)((keys->versions[number] + 1) | 1); /* the next odd one */
    keys->live += !was_live;
}

void keyset_delete(struct keyset *keys, uint32_t number)
{
    if (key_is_live(keyset_key(keys, number))) {
        /* An appended key's version counts its pieces. */
        keys->versions[number] =
            keys->type == KEYSET_APPENDED ? 0 : (uint16_t)(keys->versions[number] + 1);
        keys->live--;
    }
}

void keyset_name(const struct keyset *keys, uint32_t number, char *out)
{
    memcpy(out, keys->prefix, keys->prefix_length);
    value_write_digits(number % keys->collections, out + keys->prefix_length, KEYSET_DIGITS);
}

static uint64_t stream_of(const struct keyset *keys, struct key key)
{
    return random_fork(keys->seed, (uint64_t)key.version << 32 | key.number);
}

static uint64_t value_stream(const struct keyset *keys, struct key key)
{
    return stream_of(keys, keys->type >= KEYSET_LIST ? (struct key){key.number, 0} : key);
}

size_t keyset_value_size(const struct keyset *keys, struct key key)
{
    if (keys->type == KEYSET_APPENDED)
        key.version = 0;
    return value_size(&keys->sizes, value_stream(keys, key));
}

void keyset_value(const struct keyset *keys, struct key key, char *out, size_t size)
{
    value_write(value_stream(keys, key), out, size);
}

uint32_t keyset_score(const struct keyset *keys, struct key key)
{
    return (uint32_t)(stream_of(keys, key) % KEYSET_COUNT_MAX);
}

uint32_t keyset_ttl(const struct keyset *keys, struct key key)
{
    return value_size(&keys->ttls, random_fork(stream_of(keys, key), 1));
}

static size_t pieces_of(const struct keyset *keys, struct key key)
{
    return keys->type == KEYSET_APPENDED ? (key.version + 1U) / 2 : 1;
}

size_t keyset_length(const struct keyset *keys, struct key key)
{
    return pieces_of(keys, key) * keyset_value_size(keys, key);
}

bool keyset_value_equals(const struct keyset *keys, struct key key, const char *bytes, size_t size)
{
    size_t piece_size = keyset_value_size(keys, key), pieces = pieces_of(keys, key);

    if (size != pieces * piece_size)
        return false;
    for (; pieces-- > 0; key.version -= 2)
        if (!value_equals(value_stream(keys, key), bytes + pieces * piece_size, piece_size))
            return false;
    return true;
}
