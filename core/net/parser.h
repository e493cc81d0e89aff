/* Finds requests in a client's input, in place: RESP arrays of bulk strings, or inline commands. */
#pragma once

#include "core/base/bytes.h"
#include "defrag/heap.h"

/* A growing list of arguments, which point into the input. */
struct arguments {
    struct heap *heap;
    struct bytes *items;
    size_t count;
    size_t capacity;
};

void arguments_init(struct arguments *arguments, struct heap *heap);
/* Empties the list, and gives back what a long request made it take. */
void arguments_reset(struct arguments *arguments);
void arguments_free(struct arguments *arguments);

/* How much of an incomplete request has been checked, so that one that arrives in many pieces
 * still takes linear time. Zero between requests. */
struct parse_progress {
    size_t checked;
    int64_t missing; /* arguments */
};

struct parser {
    char *next;
    char *end;
    int64_t bulk_limit;
    bool untrusted; /* has yet to give the password, so its limits are small */
    struct parse_progress *progress;
    struct arguments *arguments;
    char error[64];
};

enum parse_result {
    PARSE_READY,     /* its arguments, which may be none, are added and `next` is past it */
    PARSE_PARTIAL,   /* `progress` is updated */
    PARSE_MALFORMED, /* `error` says why */
};

/* Parses the request at `next`, which is before `end`. */
enum parse_result parse_request(struct parser *parser);

/* An inline request is unquoted in place, so unlike an array it cannot be parsed twice. */
static inline bool parser_at_inline(const struct parser *parser)
{
    return *parser->next != '*';
}
