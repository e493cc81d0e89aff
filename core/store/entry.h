/* A key with its value, in one allocation.
 *
 *     kind, deadline size | usage (3) | deadline (0, 6 or 8) | name length | name | body length |
 * body
 *
 * The lengths are varints, so a short key without a deadline has 6 bytes of overhead. What the body
 * holds depends on the kind (see value.h). It is not aligned. Any change to an entry's shape may
 * move it, and so may the defrag engine between two commands. */
#pragma once

#include "core/base/varint.h"
#include "defrag/heap.h"

/* Deadlines are Unix times in milliseconds, and never negative. */
#define NO_DEADLINE INT64_C(-1)

struct entry {
    uint8_t kind : 5;
    uint8_t deadline_pairs : 3; /* of bytes */
    uint8_t usage[3];           /* see usage.h */
    char rest[];
};

static inline struct bytes entry_name(const struct entry *entry)
{
    return varint_counted(entry->rest + 2 * (size_t)entry->deadline_pairs);
}

static inline struct bytes entry_body(const struct entry *entry)
{
    struct bytes name = entry_name(entry);

    return varint_counted(name.data + name.len);
}

int64_t entry_deadline(const struct entry *entry);

static inline char *entry_writable_body(struct entry *entry)
{
    return (char *)entry_body(entry).data;
}

/* The bytes that an entry asks the heap for. */
size_t entry_size_for(size_t name_len, size_t body_len, int64_t deadline);

static inline size_t entry_size(const struct entry *entry)
{
    struct bytes body = entry_body(entry);

    return (size_t)(body.data + body.len - (const char *)entry);
}

/* The body is left for the caller to fill. */
struct entry *entry_create(struct heap *heap, struct bytes name, size_t body_len, int64_t deadline);

/* Changes the body's length and the deadline, and keeps the first `kept` bytes of the body. The
 * entry stays where it is if its size class does. */
struct entry *entry_reshape(struct heap *heap, struct entry *entry, size_t body_len, size_t kept,
                            int64_t deadline);

/* Does not free what the body points to. */
void entry_free(struct heap *heap, struct entry *entry);
