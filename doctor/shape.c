#include "doctor/shape.h"

#include <stdint.h>
#include <string.h>

enum {
    LONGEST_NAME = 512, /* what follows is not looked at */
    LONGEST_WORD = 31,
    SHORTEST_TOKEN = 10,
    UUID_LENGTH = 36,
};

enum {
    LOWER = 1,
    UPPER = 2,
    DIGIT = 4,
    HEX = 8,
    JOINER = 16,  /* between the words of a field */
    DIVIDER = 32, /* between fields */
    BASE64 = 64,
    LETTER = LOWER | UPPER,
    SEPARATOR = JOINER | DIVIDER,
};

// clang-format off
static const uint8_t kinds[256] = {
    ['a' ... 'f'] = LOWER | HEX, ['g' ... 'z'] = LOWER, [0x80 ... 0xff] = LOWER,
    ['A' ... 'F'] = UPPER | HEX, ['G' ... 'Z'] = UPPER, ['0' ... '9'] = DIGIT | HEX,
    ['-'] = JOINER | BASE64, ['_'] = JOINER | BASE64, ['+'] = JOINER | BASE64,
    ['.'] = JOINER, ['@'] = JOINER, ['%'] = JOINER,
    ['/'] = DIVIDER | BASE64, ['='] = DIVIDER | BASE64,
    [':'] = DIVIDER, ['|'] = DIVIDER, ['#'] = DIVIDER, [' '] = DIVIDER, [','] = DIVIDER,
    [';'] = DIVIDER, ['?'] = DIVIDER, ['&'] = DIVIDER, ['"'] = DIVIDER, ['\\'] = DIVIDER,
    ['{'] = DIVIDER, ['}'] = DIVIDER, ['['] = DIVIDER, [']'] = DIVIDER, ['('] = DIVIDER,
    [')'] = DIVIDER,
};
// clang-format on

static unsigned kind(char c)
{
    return kinds[(unsigned char)c];
}

static size_t span(const char *text, unsigned wanted)
{
    size_t length = 0;

    while (kind(text[length]) & wanted)
        length++;
    return length;
}

static size_t span_until(const char *text, unsigned unwanted)
{
    size_t length = 0;

    while (text[length] && !(kind(text[length]) & unwanted))
        length++;
    return length;
}

size_t shape_word(const char *rest)
{
    return span_until(rest, SEPARATOR);
}

/* How much of a name is printable UTF-8. */
static size_t text_length(const unsigned char *name, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (name[i] >= ' ' && name[i] <= '~')
            continue;
        size_t start = i, last = i + 1 + (name[i] >= 0xe0) + (name[i] >= 0xf0);
        if (name[i] < 0xc2 || name[i] > 0xf4 || last >= length)
            return start;
        while (i < last)
            if ((name[++i] & 0xc0) != 0x80)
                return start;
    }
    return length;
}

/* Binary data may start with bytes that pass for text, but seldom with a word and a separator. */
static bool ends_prefix(const char *name, size_t length)
{
    return length >= 2 && kind(name[length - 1]) & SEPARATOR &&
           kind(name[length - 2]) & (LETTER | DIGIT) &&
           (name[length - 1] == ':' || (length >= 3 && kind(name[length - 3]) & (LETTER | DIGIT)));
}

/* Each of these three returns the length of what it finds at the start of the text, or 0. */

static size_t find_email(const char *text)
{
    size_t length = span_until(text, DIVIDER);
    const char *at = memchr(text, '@', length);

    return at && memchr(at, '.', length - (size_t)(at - text)) ? length : 0;
}

static size_t find_uuid(const char *text)
{
    static const size_t groups[] = {8, 4, 4, 4, 12};

    for (size_t i = 0; i < 5; text += groups[i++] + 1)
        if (span(text, HEX) != groups[i] || (i < 4 && text[groups[i]] != '-'))
            return 0;
    return UUID_LENGTH;
}

static bool is_plain_word(const char *text, size_t shortest)
{
    size_t length = shape_word(text);

    return length >= shortest && (span(text + 1, LOWER) == length - 1 && kind(*text) & LETTER);
}

/* Base 62 or 64, whose alphabet has separators in it. Unlike camelCase, it has many capitals. */
static size_t find_token(const char *text)
{
    size_t length = 0, upper = 0, lower = 0, changes = 0;

    if (is_plain_word(text, 3))
        return 0;
    for (; kind(text[length]) & (LETTER | DIGIT | BASE64); length++) {
        unsigned now = kind(text[length]);
        if (now & BASE64 && is_plain_word(text + length + 1, 4))
            break;
        upper += (now & UPPER) != 0;
        lower += (now & LOWER) != 0;
        changes += length && !(now & kind(text[length - 1]) & (LETTER | DIGIT));
    }
    bool random = upper * 5 >= length && lower * 6 >= length && changes * 3 >= length;
    return length >= SHORTEST_TOKEN && random &&
                   (upper * 3 >= length || span(text, LETTER | BASE64) < length)
               ? length
               : 0;
}

/* How much of a word stays: all of `cart`, `v2`, `i18n` and `24h`, the stem of `user1234`, and none
 * of `9f3c`. */
static size_t stem_length(const char *word, size_t length)
{
    size_t letters = span(word, LETTER), digits = span(word + letters, DIGIT);
    size_t after = span(word + letters + digits, LETTER);
    size_t stem = letters;

    if (span(word, HEX) == length && (digits == length || length >= (digits ? 4 : 8)))
        return 0;
    if (digits == 0)
        return length <= LONGEST_WORD ? length : 0;
    if (letters + digits == length)
        return digits <= 2 ? length : letters;
    if (letters + digits + after == length && digits <= 2 &&
        (letters || kind(word[digits]) & LOWER))
        return length;

    while (stem > 0 && kind(word[stem - 1]) & HEX)
        stem--;
    return stem >= 3 && length - stem >= 8 && span(word + stem, HEX) == length - stem ? stem : 0;
}

/* Stars that only a joiner parts are one value: a date, an address, a version. */
static char *put_star(const char *shape, char *out)
{
    if (out - shape >= 2 && out[-2] == '*' && kind(out[-1]) & JOINER)
        return out - 1;
    if (out == shape || out[-1] != '*')
        *out++ = '*';
    return out;
}

void shape_of(char shape[static SHAPE_SIZE], const char *name, size_t length)
{
    char text[LONGEST_NAME + 1], *out = shape;
    size_t kept =
        text_length((const unsigned char *)name, length < LONGEST_NAME ? length : LONGEST_NAME);
    bool cut = kept < length;

    while (cut && kept > 0 && !ends_prefix(name, kept))
        kept--;
    *(char *)mempcpy(text, name, kept) = '\0';
    bool has_at = strchr(text, '@');

    for (const char *rest = text; *rest;) {
        size_t word = shape_word(rest), generated = 0;
        if (out + LONGEST_WORD + 3 > shape + SHAPE_SIZE) {
            cut = true;
            break;
        }
        if (!word) {
            *out++ = *rest++;
        } else if ((has_at && (generated = find_email(rest))) || (generated = find_uuid(rest)) ||
                   (generated = find_token(rest))) {
            out = put_star(shape, out);
            rest += generated;
        } else {
            size_t stem = stem_length(rest, word);
            out = mempcpy(out, rest, stem <= LONGEST_WORD ? stem : 0);
            out = stem < word || stem > LONGEST_WORD ? put_star(shape, out) : out;
            rest += word;
        }
    }
    *(cut ? put_star(shape, out) : out) = '\0';
}

void shape_tidy(char *shape)
{
    char *out = shape;

    for (const char *rest = shape; *rest; rest++)
        if (*rest == '*')
            out = put_star(shape, out);
        else
            *out++ = *rest;
    *out = '\0';
}

bool shape_fits(const char *shape, const char *pattern)
{
    const char *after_star = NULL, *covered = NULL;

    while (*shape) {
        if (*pattern == '*') {
            after_star = ++pattern;
            covered = shape;
        } else if (*pattern == *shape) {
            pattern++;
            shape++;
        } else if (after_star && !(kind(*covered) & DIVIDER)) {
            pattern = after_star;
            shape = ++covered;
        } else {
            return false;
        }
    }
    return *pattern == '\0';
}
