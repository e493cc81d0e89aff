#include "tests/support/word.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/test.h"

/* *cursor is just past the backslash. */
static char read_escape(const char **cursor)
{
    const char *escape = (*cursor)++;
    switch (*escape) {
    case 'r':
        return '\r';
    case 'n':
        return '\n';
    case 't':
        return '\t';
    case '"':
    case '\\':
        return *escape;
    default:
        if (*escape != 'x' || !isxdigit(escape[1]) || !isxdigit(escape[2]))
            test_fail("bad escape at \\%s", escape);
        *cursor += 2;
        return (char)strtol((char[]){escape[1], escape[2], '\0'}, NULL, 16);
    }
}

/* Copies one quoted string, and returns what follows it. */
static const char *copy_quoted(FILE *stream, const char *opening)
{
    const char *cursor = opening + 1;
    while (*cursor != '"') {
        char byte = *cursor++;
        if (byte == '\0')
            test_fail("no closing quote in %s", opening);
        putc(byte == '\\' ? read_escape(&cursor) : byte, stream);
    }
    return cursor + 1;
}

static const char *copy_repeated(FILE *stream, const char *opening)
{
    const char *end = copy_quoted(stream, opening);
    if (*end != '*')
        return end;
    char *after_count;
    long copies = strtol(end + 1, &after_count, 10);
    if (copies < 1)
        test_fail("bad repeat count in %s", opening);
    while (--copies > 0)
        copy_quoted(stream, opening);
    return after_count;
}

struct word word_read(const char **cursor, const char *delimiters)
{
    struct word word;
    FILE *stream = open_memstream(&word.bytes, &word.length);
    if (**cursor != '"')
        *cursor += fwrite(*cursor, 1, strcspn(*cursor, delimiters), stream);
    else
        while (**cursor == '"')
            *cursor = copy_repeated(stream, *cursor);
    fclose(stream);
    return word;
}
