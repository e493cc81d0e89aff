/* A run of bytes that belongs to someone else. It may hold NULs, and does not end in one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <strings.h>

struct bytes {
    const char *data;
    size_t len;
};

/* The arguments for printf's "%.*s", cut to a length that suits a message. */
#define BYTES_SHOWN(bytes) (int)((bytes).len < 128 ? (bytes).len : 128), (bytes).data

#define LENGTH_OF(array) (sizeof(array) / sizeof *(array))

static inline struct bytes bytes_of(const char *text)
{
    return (struct bytes){text, strlen(text)};
}

static inline bool bytes_equal(struct bytes a, struct bytes b)
{
    return a.len == b.len && memcmp(a.data, b.data, a.len) == 0;
}

/* Orders like memcmp(), with a prefix before what it starts. */
static inline int bytes_compare(struct bytes a, struct bytes b)
{
    int order = memcmp(a.data, b.data, a.len < b.len ? a.len : b.len);

    return order ? order : (a.len > b.len) - (a.len < b.len);
}

/* Whether `bytes` spells `word`, in either letter case. */
static inline bool bytes_is(struct bytes bytes, const char *word)
{
    return bytes.len == strlen(word) && strncasecmp(bytes.data, word, bytes.len) == 0;
}

static inline bool bytes_start_with(struct bytes bytes, const char *prefix)
{
    return bytes.len >= strlen(prefix) && memcmp(bytes.data, prefix, strlen(prefix)) == 0;
}
