/* Splits a line of an inline command or a configuration file into words.
 *
 * Between double quotes, \n \r \t \b \a and \xHH stand for bytes, and a backslash quotes anything
 * else. Between single quotes only \' is special. */
#pragma once

#include "core/base/buffer.h"

struct words {
    char *next;
    char *end;
    bool unbalanced;
};

/* Unquotes the next word in place. False at the end of the line, or once `unbalanced` is set. */
bool words_next(struct words *words, struct bytes *word);

/* Whether a word can have this byte without being quoted. */
static inline bool words_is_plain(char byte)
{
    return byte > ' ' && byte <= '~' && byte != '"' && byte != '\'' && byte != '\\';
}

/* Adds `text` between double quotes, in printable ASCII. */
void words_quote(struct buffer *out, struct bytes text);
