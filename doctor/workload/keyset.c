#include "doctor/workload/keyset.h"

#include <math.h>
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
    for (size_t i = keyset_name_length(keys); i > keys->prefix_length; i--, number /= 10)
        out[i - 1] = (char)('0' + number % 10);
}

static uint64_t value_stream(const struct keyset *keys, struct key key)
{
    return random_fork(keys->seed, (uint64_t)key.version << 32 | key.number);
}

/* The Box-Muller transform. */
static double standard_normal(uint64_t *stream)
{
    double radius = sqrt(-2 * log(1 - random_unit(stream)));
    return radius * cos(2 * M_PI * random_unit(stream));
}

size_t keyset_value_size(const struct keyset *keys, struct key key)
{
    const struct sizes *sizes = &keys->sizes;
    if (sizes->min == sizes->max)
        return sizes->min;

    uint64_t stream = ~value_stream(keys, key); /* not the one that gives the bytes */
    if (sizes->sigma <= 0)
        return sizes->min + random_below(&stream, sizes->max - sizes->min + 1);
    double size = sizes->median * exp(sizes->sigma * standard_normal(&stream));
    return (size_t)fmin(fmax(size, sizes->min), sizes->max);
}

/* Eight characters from '@' to '_': printable, and never a number that a server could pack. */
static uint64_t next_letters(uint64_t *stream)
{
    return (random_next(stream) & 0x1f1f1f1f1f1f1f1f) | 0x4040404040404040;
}

void keyset_value(const struct keyset *keys, struct key key, char *out, size_t size)
{
    uint64_t stream = value_stream(keys, key);
    uint64_t letters = next_letters(&stream);
    for (; size >= sizeof letters; out += sizeof letters, size -= sizeof letters) {
        memcpy(out, &letters, sizeof letters);
        letters = next_letters(&stream);
    }
    memcpy(out, &letters, size);
}

bool keyset_value_equals(const struct keyset *keys, struct key key, const char *bytes, size_t size)
{
    if (size != keyset_value_size(keys, key))
        return false;

    uint64_t stream = value_stream(keys, key);
    uint64_t letters = next_letters(&stream);
    for (; size >= sizeof letters; bytes += sizeof letters, size -= sizeof letters) {
        if (memcmp(bytes, &letters, sizeof letters) != 0)
            return false;
        letters = next_letters(&stream);
    }
    return memcmp(bytes, &letters, size) == 0;
}
