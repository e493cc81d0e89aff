/*
 * Byte strings as tests write them: a bare word, or a string in double quotes with the escapes
 * \r \n \t \" \\ and \xHH. A quoted string may be followed by *N for N copies of it, and then by
 * more quoted strings: "\x00"*3"end" is six bytes.
 */
#pragma once

#include <stddef.h>

struct word {
    char *bytes; /* terminated after `length` bytes; the caller frees them */
    size_t length;
};

/* Reads the word at *cursor and moves past it. A bare word ends at any of the delimiters. */
struct word word_read(const char **cursor, const char *delimiters);
