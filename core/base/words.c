#include "core/base/words.h"

#include <ctype.h>
#include <stdlib.h>

static bool at_word_end(const struct words *words)
{
    return words->next == words->end || isspace((unsigned char)*words->next);
}

/* Takes what follows a backslash between double quotes. */
static char take_escape(struct words *words)
{
    static const char letters[] = "nrtba";
    static const char meanings[] = "\n\r\t\b\a";
    char first = *words->next++;
    const char *letter = memchr(letters, first, sizeof letters - 1);

    if (first == 'x' && words->end - words->next >= 2 && isxdigit((unsigned char)words->next[0]) &&
        isxdigit((unsigned char)words->next[1])) {
        char digits[] = {words->next[0], words->next[1], '\0'};

        words->next += 2;
        return (char)strtol(digits, NULL, 16);
    }
    if (letter)
        return meanings[letter - letters];
    return first;
}

/* Copies the rest of a quotation to `out`, and returns the end of the copy. */
static char *take_quotation(struct words *words, char quote, char *out)
{
    while (words->next < words->end) {
        char byte = *words->next++;

        if (byte == quote)
            return out;
        if (byte == '\\' && words->next < words->end && (quote == '"' || *words->next == quote))
            byte = take_escape(words);
        *out++ = byte;
    }
    words->unbalanced = true;
    return out;
}

bool words_next(struct words *words, struct bytes *word)
{
    while (words->next < words->end && isspace((unsigned char)*words->next))
        words->next++;
    if (words->next == words->end)
        return false;

    char *start = words->next;
    char *out = start;
    while (!at_word_end(words) && !words->unbalanced) {
        char byte = *words->next++;

        if (byte == '"' || byte == '\'')
            out = take_quotation(words, byte, out);
        else
            *out++ = byte;
    }
    *word = (struct bytes){start, (size_t)(out - start)};
    return !words->unbalanced;
}

static void add_escaped(struct buffer *out, unsigned char byte)
{
    static const char named[] = "\\\"\n\r\t\a\b";
    static const char names[] = "\\\"nrtab";
    static const char digits[] = "0123456789abcdef";
    const char *found = memchr(named, byte, sizeof named - 1);

    if (found)
        buffer_append(out, (char[]){'\\', names[found - named]}, 2);
    else
        buffer_append(out, (char[]){'\\', 'x', digits[byte >> 4], digits[byte & 15]}, 4);
}

void words_quote(struct buffer *out, struct bytes text)
{
    buffer_append(out, "\"", 1);
    for (const char *at = text.data; at < text.data + text.len; at++) {
        if (*at >= ' ' && *at <= '~' && *at != '"' && *at != '\\')
            buffer_append(out, at, 1);
        else
            add_escaped(out, (unsigned char)*at);
    }
    buffer_append(out, "\"", 1);
}
