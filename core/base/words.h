/* Splits a line of an inline command or a configuration file into words.
 *
 * Between double quotes, \n \r \t \b \a and \xHH stand for bytes, and a backslash quotes anything
 * else. Between single quotes only \' is special. */
#pragma once

#include "core/base/bytes.h"

struct words {
    char *next;
    char *end;
    bool unbalanced;
};

/* Unquotes the next word in place. False at the end of the line, or once `unbalanced` is set. */
bool words_next(struct words *words, struct bytes *word);
