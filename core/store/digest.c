#include "core/store/digest.h"

#include <inttypes.h>
#include <stdio.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/base/number.h"
#include "core/store/table_scan.h"

void digest_append(struct digest *digest, struct bytes part)
{
    uint64_t seed = XXH3_64bits(digest, sizeof *digest);
    XXH128_hash_t hash = XXH3_128bits_withSeed(part.data, part.len, seed);

    *digest = (struct digest){{hash.low64, hash.high64, seed ^ hash.low64}};
}

void digest_add(struct digest *digest, const struct digest *part)
{
    for (size_t i = 0; i < LENGTH_OF(digest->words); i++)
        digest->words[i] += part->words[i];
}

void digest_append_value(struct digest *digest, const struct entry *entry)
{
    digest_append(digest, bytes_of(value_type_name(value_type(entry))));
    value_ops(entry)->digest(entry, digest);
    if (entry_deadline(entry) != NO_DEADLINE)
        digest_append(digest, bytes_of("expires"));
}

static void add_key(void *sum, void *entry)
{
    struct digest key = {0};

    digest_append(&key, entry_name(entry));
    digest_append_value(&key, entry);
    digest_add(sum, &key);
}

void digest_append_keyspace(struct digest *digest, const struct keyspace *space, int64_t number)
{
    char room[INTEGER_TEXT_SIZE];

    if (!space->table.count)
        return;
    digest_append(digest, number_format(number, room));
    table_scan(&space->table, 0, SIZE_MAX, add_key, digest);
}

void digest_format(const struct digest *digest, char text[static DIGEST_TEXT_SIZE])
{
    snprintf(text, DIGEST_TEXT_SIZE, "%016" PRIx64 "%016" PRIx64 "%08" PRIx32, digest->words[0],
             digest->words[1], (uint32_t)digest->words[2]);
}
