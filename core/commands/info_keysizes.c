/* INFO's histograms of how long the values are. */
#include <inttypes.h>

#include "core/commands/info.h"

static void write_bucket(struct buffer *out, unsigned bucket, uint32_t count)
{
    unsigned power = bucket ? bucket - 1 : 0;

    buffer_printf(out, "%u%.*s=%" PRIu32, bucket ? 1U << power % 10 : 0, power >= 10,
                  &" KMGT"[power / 10], count);
}

static void write_histogram(struct buffer *out, int64_t database, enum value_type type,
                            const uint32_t *counts)
{
    static const char *const names[TYPE_COUNT] = {
        [TYPE_STRING] = "strings_sizes", [TYPE_LIST] = "lists_items",  [TYPE_SET] = "sets_items",
        [TYPE_ZSET] = "zsets_items",     [TYPE_HASH] = "hashes_items",
    };
    bool begun = false;

    for (unsigned bucket = 0; bucket < SIZE_BUCKETS; bucket++) {
        if (!counts[bucket])
            continue;
        if (begun)
            buffer_printf(out, ",");
        else
            buffer_printf(out, "db%" PRId64 "_distrib_%s:", database, names[type]);
        write_bucket(out, bucket, counts[bucket]);
        begun = true;
    }
    if (begun)
        buffer_printf(out, "\r\n");
}

void info_keysizes(struct buffer *out, struct server *server)
{
    for (int64_t i = 0; i < server->config.databases; i++)
        for (enum value_type type = 0; server->spaces[i].table.count && type < TYPE_COUNT; type++)
            write_histogram(out, i, type, server->spaces[i].sizes[type]);
}
