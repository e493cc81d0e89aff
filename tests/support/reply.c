#include "tests/support/reply.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

const struct reply_spelling reply_spellings[REPLY_TYPES] = {
    [REPLY_STATUS] = {"+", .has_text = true},
    [REPLY_ERROR] = {"-", .has_text = true},
    [REPLY_NIL_ARRAY] = {.opening = "nil-array"},
    [REPLY_NIL] = {.opening = "nil"},
    [REPLY_NULL] = {.opening = "null"},
    [REPLY_DOUBLE] = {"double ", .has_text = true},
    [REPLY_BOOL] = {"bool ", .has_text = true},
    [REPLY_BIG] = {"big ", .has_text = true},
    [REPLY_VERBATIM] = {"verbatim ", .has_text = true},
    [REPLY_ARRAY] = {"[", .closing = ']'},
    [REPLY_SET] = {"set [", .closing = ']'},
    [REPLY_PUSH] = {"push [", .closing = ']'},
    [REPLY_MAP] = {"{", .closing = '}'},
    [REPLY_BULK] = {"", .has_text = true},
    [REPLY_INTEGER] = {"", .has_text = true},
};

static const char *read_failure(FILE *stream)
{
    return ferror(stream) && errno == EAGAIN ? "no reply came" : "the connection was closed";
}

static const char *read_line(struct reply *reply, FILE *stream)
{
    size_t capacity = 0;
    ssize_t length = getline(&reply->text, &capacity, stream);
    if (length < 1 || reply->text[length - 1] != '\n')
        return read_failure(stream);
    if (length < 2 || reply->text[length - 2] != '\r')
        return "a line does not end in CRLF";
    reply->length = (size_t)length - 2;
    reply->text[reply->length] = '\0';
    return NULL;
}

/* Accepts only what printf would write. */
static bool parse_integer(const char *text, long long *integer)
{
    char canonical[24];
    *integer = strtoll(text, NULL, 10);
    snprintf(canonical, sizeof canonical, "%lld", *integer);
    return strcmp(text, canonical) == 0;
}

static const char *read_string(struct reply *reply, size_t length, FILE *stream)
{
    free(reply->text);
    reply->text = malloc(length + 2);
    if (!reply->text)
        return "a string is too long";
    if (fread(reply->text, 1, length + 2, stream) != length + 2)
        return read_failure(stream);
    if (memcmp(reply->text + length, "\r\n", 2) != 0)
        return "a string does not end in CRLF";
    reply->text[length] = '\0';
    reply->length = length;
    return NULL;
}

static const char *read_elements(struct reply *reply, size_t count, FILE *stream)
{
    reply->elements = calloc(count + 1, sizeof *reply->elements);
    const char *problem = reply->elements ? NULL : "an aggregate is too long";
    while (!problem && reply->count < count)
        problem = reply_read(&reply->elements[reply->count++], stream);
    return problem;
}

/* For the types whose first line is a length. */
static const char *read_body(struct reply *reply, FILE *stream)
{
    long long length;
    if (!parse_integer(reply->text, &length))
        return "a length is malformed";
    reply->text[0] = '\0';
    reply->length = 0;
    if (length == -1 && (reply->type == REPLY_BULK || reply->type == REPLY_ARRAY)) {
        reply->type = reply->type == REPLY_BULK ? REPLY_NIL : REPLY_NIL_ARRAY;
        return NULL;
    }
    if (length < 0)
        return "a length is negative";
    if (reply_spellings[reply->type].has_text)
        return read_string(reply, (size_t)length, stream);
    return read_elements(reply, (size_t)length * (reply->type == REPLY_MAP ? 2 : 1), stream);
}

const char *reply_read(struct reply *reply, FILE *stream)
{
    static const struct {
        enum reply_type type;
        char mark;
        bool has_body;
    } marks[] = {
        {REPLY_STATUS, '+', false}, {REPLY_ERROR, '-', false},   {REPLY_INTEGER, ':', false},
        {REPLY_NULL, '_', false},   {REPLY_DOUBLE, ',', false},  {REPLY_BOOL, '#', false},
        {REPLY_BIG, '(', false},    {REPLY_VERBATIM, '=', true}, {REPLY_BULK, '$', true},
        {REPLY_ARRAY, '*', true},   {REPLY_SET, '~', true},      {REPLY_PUSH, '>', true},
        {REPLY_MAP, '%', true},
    };
    *reply = (struct reply){0};
    int mark = getc(stream);
    const char *problem = mark == EOF ? read_failure(stream) : read_line(reply, stream);
    if (problem)
        return problem;

    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++) {
        if (marks[i].mark != mark)
            continue;
        reply->type = marks[i].type;
        if (reply->type == REPLY_INTEGER && !parse_integer(reply->text, &reply->integer))
            return "an integer is malformed";
        return marks[i].has_body ? read_body(reply, stream) : NULL;
    }
    return "a reply is of no known type";
}

void reply_clear(struct reply *reply)
{
    for (size_t i = 0; i < reply->count; i++)
        reply_clear(&reply->elements[i]);
    free(reply->elements);
    free(reply->text);
    *reply = (struct reply){0};
}

void print_quoted(FILE *stream, const char *bytes, size_t length)
{
    putc('"', stream);
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)bytes[i];
        if (byte == '"' || byte == '\\')
            fprintf(stream, "\\%c", byte);
        else if (byte == '\r' || byte == '\n')
            fputs(byte == '\r' ? "\\r" : "\\n", stream);
        else if (isprint(byte))
            putc(byte, stream);
        else
            fprintf(stream, "\\x%02x", byte);
    }
    putc('"', stream);
}

static bool needs_quotes(const struct reply *reply, bool nested)
{
    if (reply->type == REPLY_BULK || reply->type == REPLY_VERBATIM)
        return true;
    return nested && strpbrk(reply->text, REPLY_DELIMITERS);
}

static void print_reply(FILE *stream, const struct reply *reply, bool nested)
{
    const struct reply_spelling *spelling = &reply_spellings[reply->type];
    fputs(spelling->opening, stream);
    if (needs_quotes(reply, nested))
        print_quoted(stream, reply->text, reply->length);
    else
        fputs(reply->text, stream);

    for (size_t i = 0; i < reply->count; i++) {
        if (i > 0)
            fputs(reply->type == REPLY_MAP && i % 2 ? ": " : ", ", stream);
        print_reply(stream, &reply->elements[i], true);
    }
    if (spelling->closing)
        putc(spelling->closing, stream);
}

char *reply_render(const struct reply *reply)
{
    char *text;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    print_reply(stream, reply, false);
    fclose(stream);
    return text;
}

int reply_compare(const struct reply *a, const struct reply *b)
{
    if (a->type != b->type)
        return a->type < b->type ? -1 : 1;
    if (a->length != b->length)
        return a->length < b->length ? -1 : 1;
    if (a->count != b->count)
        return a->count < b->count ? -1 : 1;
    int order = memcmp(a->text, b->text, a->length);
    for (size_t i = 0; order == 0 && i < a->count; i++)
        order = reply_compare(&a->elements[i], &b->elements[i]);
    return order;
}

static int compare_runs(const void *a, const void *b)
{
    return reply_compare(a, b);
}

void reply_sort(struct reply *reply, size_t width)
{
    if (reply->count > 0)
        qsort(reply->elements, reply->count / width, width * sizeof *reply->elements, compare_runs);
}
