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
        .sizes = sizes,
        .seed = seed,
        .versions = calloc(count, sizeof *keys->versions),
    };
    memcpy(keys->prefix, prefix, keys->prefix_length);
    return keys->versions != NULL;
}

void keyset_free(struct keyset *keys)
{
    free(keys->versions);
    keys->versions = NULL;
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
        keys->versions[number]++;
        keys->live--;
    }
}

void keyset_name(const struct keyset *keys, uint32_t number, char *out)
{
    memcpy(out, keys->prefix, keys->prefix_length);
    value_write_digits(number, out + keys->prefix_length, KEYSET_DIGITS);
}

static uint64_t value_stream(const struct keyset *keys, struct key key)
{
    return random_fork(keys->seed, (uint64_t)key.version << 32 | key.number);
}

size_t keyset_value_size(const struct keyset *keys, struct key key)
{
    return value_size(&keys->sizes, value_stream(keys, key));
}

void keyset_value(const struct keyset *keys, struct key key, char *out, size_t size)
{
    value_write(value_stream(keys, key), out, size);
}

bool keyset_value_equals(const struct keyset *keys, struct key key, const char *bytes, size_t size)
{
    return size == keyset_value_size(keys, key) &&
           value_equals(value_stream(keys, key), bytes, size);
}
