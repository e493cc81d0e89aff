#include "core/net/parser.h"

#include <stdio.h>

#include "core/base/memory.h"
#include "core/base/number.h"
#include "core/base/words.h"

enum {
    USUAL_ARGUMENTS = 1024,
    LINE_LIMIT = 64 * 1024,
    UNTRUSTED_ARGUMENTS = 10,
    UNTRUSTED_BULK = 16 * 1024,
};

__attribute__((cold)) static bool set_capacity(struct arguments *arguments, size_t capacity)
{
    struct bytes *items =
        heap_resize_pinned(arguments->heap, arguments->items, arguments->capacity * sizeof *items,
                           capacity * sizeof *items);

    if (items) {
        arguments->items = items;
        arguments->capacity = capacity;
    }
    return items;
}

void arguments_init(struct arguments *arguments, struct heap *heap)
{
    *arguments = (struct arguments){.heap = heap};
    if (!set_capacity(arguments, USUAL_ARGUMENTS))
        memory_exhausted();
}

void arguments_reset(struct arguments *arguments)
{
    arguments->count = 0;
    if (arguments->capacity > USUAL_ARGUMENTS)
        set_capacity(arguments, USUAL_ARGUMENTS);
}

void arguments_free(struct arguments *arguments)
{
    heap_free_pinned(arguments->heap, arguments->items,
                     arguments->capacity * sizeof *arguments->items);
}

__attribute__((cold)) static enum parse_result malformed(struct parser *parser, const char *why)
{
    snprintf(parser->error, sizeof parser->error, "%s", why);
    return PARSE_MALFORMED;
}

static inline enum parse_result add_argument(struct parser *parser, struct bytes argument)
{
    struct arguments *arguments = parser->arguments;

    if (arguments->count == arguments->capacity && !set_capacity(arguments, 2 * arguments->count))
        return malformed(parser, "not enough memory for the arguments");
    arguments->items[arguments->count++] = argument;
    return PARSE_READY;
}

static enum parse_result parse_inline(struct parser *parser)
{
    size_t available = (size_t)(parser->end - parser->next);
    size_t checked = parser->progress->checked;
    char *line_end = memchr(parser->next + checked, '\n', available - checked);

    parser->progress->checked = line_end ? 0 : available;
    if (!line_end)
        return available > LINE_LIMIT ? malformed(parser, "too big inline request") : PARSE_PARTIAL;

    struct words words = {.next = parser->next, .end = line_end};
    for (struct bytes word; words_next(&words, &word);)
        if (add_argument(parser, word) != PARSE_READY)
            return PARSE_MALFORMED;
    if (words.unbalanced)
        return malformed(parser, "unbalanced quotes in request");
    parser->next = line_end + 1;
    return PARSE_READY;
}

/* The line that starts an array or a bulk string, and what can be wrong with it. */
struct header {
    char type;
    const char *too_long;
    const char *invalid;
};

static const struct header array_header = {'*', "too big mbulk count string",
                                           "invalid multibulk length"};
static const struct header bulk_header = {'$', "too big bulk count string", "invalid bulk length"};

static enum parse_result read_any_header(struct parser *parser, const struct header *header,
                                         char **at, int64_t *number)
{
    size_t available = (size_t)(parser->end - *at);
    char *line_end = memchr(*at, '\r', available);

    if (!line_end)
        return available > LINE_LIMIT ? malformed(parser, header->too_long) : PARSE_PARTIAL;
    if (line_end + 1 == parser->end)
        return PARSE_PARTIAL;
    if (**at != header->type) {
        snprintf(parser->error, sizeof parser->error, "expected '%c', got '%c'", header->type,
                 **at ? **at : ' ');
        return PARSE_MALFORMED;
    }
    if (line_end[1] != '\n')
        return malformed(parser, "invalid CRLF in request");
    if (!number_parse((struct bytes){*at + 1, (size_t)(line_end - *at - 1)}, number))
        return malformed(parser, header->invalid);
    *at = line_end + 2;
    return PARSE_READY;
}

/* Takes the usual one or two digits without a search. */
static inline enum parse_result read_header(struct parser *parser, const struct header *header,
                                            char **at, int64_t *number)
{
    const char *line = *at;

    if (parser->end - line >= 5 && line[0] == header->type && line[1] >= '1' && line[1] <= '9') {
        bool two_digits = line[2] >= '0' && line[2] <= '9';

        if (memcmp(line + 2 + two_digits, "\r\n", 2) == 0) {
            *number = two_digits ? (line[1] - '0') * 10 + line[2] - '0' : line[1] - '0';
            *at += 4 + two_digits;
            return PARSE_READY;
        }
    }
    return read_any_header(parser, header, at, number);
}

/* Moves `*at` only past a whole bulk string. */
static inline enum parse_result read_bulk(struct parser *parser, char **at, struct bytes *bulk)
{
    char *data = *at;
    int64_t length;
    enum parse_result result = read_header(parser, &bulk_header, &data, &length);

    if (result != PARSE_READY)
        return result;
    if (length < 0 || length > parser->bulk_limit)
        return malformed(parser, bulk_header.invalid);
    if (parser->untrusted && length > UNTRUSTED_BULK)
        return malformed(parser, "unauthenticated bulk length");
    if (parser->end - data < length + 2)
        return PARSE_PARTIAL;
    if (memcmp(data + length, "\r\n", 2) != 0)
        return malformed(parser, "invalid CRLF in request");
    *bulk = (struct bytes){data, (size_t)length};
    *at = data + length + 2;
    return PARSE_READY;
}

/* Reads `count` bulk strings from `*at`, and records how far it got if they are not all there. */
static inline enum parse_result read_bulks(struct parser *parser, char **at, int64_t count,
                                           bool keep)
{
    for (; count > 0; count--) {
        struct bytes bulk = {0};
        enum parse_result result = read_bulk(parser, at, &bulk);

        if (result == PARSE_READY && keep)
            result = add_argument(parser, bulk);
        if (result == PARSE_PARTIAL)
            *parser->progress = (struct parse_progress){(size_t)(*at - parser->next), count};
        if (result != PARSE_READY)
            return result;
    }
    return PARSE_READY;
}

static enum parse_result parse_array(struct parser *parser)
{
    enum parse_result result;
    char *at = parser->next + parser->progress->checked;
    int64_t count = parser->progress->missing;

    if (count) {
        result = read_bulks(parser, &at, count, false);
        if (result != PARSE_READY)
            return result;
        *parser->progress = (struct parse_progress){0};
        at = parser->next;
    }
    result = read_header(parser, &array_header, &at, &count);
    if (result != PARSE_READY)
        return result;
    if (count > INT32_MAX)
        return malformed(parser, array_header.invalid);
    if (parser->untrusted && count > UNTRUSTED_ARGUMENTS)
        return malformed(parser, "unauthenticated multibulk length");
    result = read_bulks(parser, &at, count, true);
    if (result == PARSE_READY)
        parser->next = at;
    return result;
}

enum parse_result parse_request(struct parser *parser)
{
    return parser_at_inline(parser) ? parse_inline(parser) : parse_array(parser);
}
