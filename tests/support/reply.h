/*
 * RESP2 and RESP3 replies as trees, and their one spelling as text:
 *
 *     +OK    -ERR syntax error     status, error; quoted inside an aggregate unless one word
 *     42     "a\r\n\x00"           integer, bulk string
 *     nil    nil-array    null     RESP2's two nulls, and RESP3's
 *     [1, "a"]                     array
 *     {"a": 1}    set [1]    push ["message", "channel", "hi"]
 *     double 1.5    bool t    big 12345678901234567890    verbatim "txt:hi"
 *
 * Two replies have the same text only if they have the same bytes on the wire.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

enum reply_type {
    REPLY_STATUS,
    REPLY_ERROR,
    REPLY_NIL_ARRAY,
    REPLY_NIL,
    REPLY_NULL,
    REPLY_DOUBLE,
    REPLY_BOOL,
    REPLY_BIG,
    REPLY_VERBATIM,
    REPLY_ARRAY,
    REPLY_SET,
    REPLY_PUSH,
    REPLY_MAP,
    REPLY_BULK,
    REPLY_INTEGER,
    REPLY_TYPES,
};

struct reply {
    enum reply_type type;
    long long integer;
    char *text; /* never NULL, and terminated after `length` bytes */
    size_t length;
    struct reply *elements; /* a map's keys and values alternate */
    size_t count;
};

struct reply_spelling {
    const char *opening;
    char closing; /* of an aggregate; otherwise 0 */
    bool has_text;
};

/* No opening is a prefix of a later one, so the first that fits a text is the right one. */
extern const struct reply_spelling reply_spellings[REPLY_TYPES];

/* The characters that end an unquoted word. */
#define REPLY_DELIMITERS " ,:]}\""

/* Returns NULL, or what went wrong. Either way the caller must reply_clear(). */
const char *reply_read(struct reply *reply, FILE *stream);
void reply_clear(struct reply *reply);

/* The caller frees the text. */
char *reply_render(const struct reply *reply);

/* A total order in which only identical replies are equal. */
int reply_compare(const struct reply *a, const struct reply *b);

/* Sorts an aggregate's elements, keeping each run of `width` together. */
void reply_sort(struct reply *reply, size_t width);

/* Writes bytes as a double-quoted string. */
void print_quoted(FILE *stream, const char *bytes, size_t length);
