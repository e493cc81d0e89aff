#include "core/base/glob.h"

#include <ctype.h>

enum {
    NAME_PATTERN_LIMIT = 256
};

/* Matches a set that starts at `*at`, just after its bracket, and steps over it. A set that is
 * never closed runs to the end of the pattern. */
static bool match_set(const unsigned char **at, const unsigned char *end, unsigned char byte)
{
    const unsigned char *next = *at;
    bool negated = next < end && *next == '^';
    bool found = false;

    for (next += negated; next < end && *next != ']'; next++) {
        if (*next == '\\' && end - next >= 2) {
            found |= *++next == byte;
        } else if (end - next >= 3 && next[1] == '-') {
            found |= (next[0] <= byte && byte <= next[2]) || (next[2] <= byte && byte <= next[0]);
            next += 2;
        } else {
            found |= *next == byte;
        }
    }
    *at = next + (next < end);
    return found != negated;
}

/* Matches the one element at `*at`, which is not a star, and steps over it. */
static bool match_element(const unsigned char **at, const unsigned char *end, unsigned char byte)
{
    unsigned char element = *(*at)++;

    if (element == '?')
        return true;
    if (element == '[')
        return match_set(at, end, byte);
    if (element == '\\' && *at < end)
        element = *(*at)++;
    return element == byte;
}

/* Every element but a star takes exactly one byte, so on a mismatch it is enough to let the latest
 * star take one more. */
bool glob_match(struct bytes pattern, struct bytes text)
{
    const unsigned char *at = (const unsigned char *)pattern.data;
    const unsigned char *end = at + pattern.len;
    const unsigned char *after_star = NULL;
    size_t star_ends = 0;

    for (size_t i = 0; i < text.len;) {
        if (at < end && *at == '*') {
            after_star = ++at;
            star_ends = i;
            if (at == end)
                return true;
        } else if (at < end && match_element(&at, end, (unsigned char)text.data[i])) {
            i++;
        } else if (after_star) {
            at = after_star;
            i = ++star_ends;
        } else {
            return false;
        }
    }
    while (at < end && *at == '*')
        at++;
    return at == end;
}

bool glob_is_affordable(struct bytes pattern)
{
    const unsigned char *at = (const unsigned char *)pattern.data;
    const unsigned char *end = at + pattern.len;

    for (const unsigned char *after_star = NULL; at < end;) {
        if (*at == '*')
            after_star = ++at;
        else
            match_element(&at, end, 0);
        if (after_star && at - after_star > GLOB_STRETCH_LIMIT)
            return false;
    }
    return true;
}

bool glob_match_name(struct bytes pattern, const char *name)
{
    char lowered[NAME_PATTERN_LIMIT];

    if (pattern.len > sizeof lowered)
        return glob_match(pattern, bytes_of(name));
    for (size_t i = 0; i < pattern.len; i++)
        lowered[i] = (char)tolower((unsigned char)pattern.data[i]);
    return glob_match((struct bytes){lowered, pattern.len}, bytes_of(name));
}
