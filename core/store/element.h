/* The encoding of one element of a packed collection: a first byte, and what it announces.
 *
 *     0x00..0x7f   that many bytes of text
 *     0x80..0xf6   the integer 0..118
 *     0xf7         a varint length, and that much text
 *     0xf8..0xff   an integer in 1..8 bytes
 *
 * Text that spells an integer is always stored as one, so two elements are equal exactly when
 * their encodings are. */
#pragma once

#include "core/base/compact.h"
#include "core/base/number.h"
#include "core/base/varint.h"

enum {
    ELEMENT_TINY = 0x80,
    ELEMENT_LONG = 0xf7,
    ELEMENT_INTEGER = 0xf8,
    ELEMENT_HEAD_LIMIT = 11,
};

/* A value made ready to be written or searched for. `text` still belongs to the caller. */
struct element {
    char head[ELEMENT_HEAD_LIMIT];
    uint8_t head_len;
    struct bytes text; /* empty for an integer */
};

struct element element_of(struct bytes value);
struct element element_of_integer(int64_t value);

static inline size_t element_size(const struct element *element)
{
    return element->head_len + element->text.len;
}

/* These return the byte after what they have written. */
char *element_write(char *at, const struct element *element);

static inline char *element_write_integer(char *at, int64_t value)
{
    if (value >= 0 && value < ELEMENT_LONG - ELEMENT_TINY) {
        *at = (char)(ELEMENT_TINY + value);
        return at + 1;
    }

    size_t size = compact_size(value);
    *at = (char)(ELEMENT_LONG + size);
    compact_write(at + 1, value, size);
    return at + 1 + size;
}

/* The head of a text. */
static inline char *element_write_length(char *at, size_t length)
{
    *at = (char)(length < ELEMENT_TINY ? length : ELEMENT_LONG);
    return length < ELEMENT_TINY ? at + 1 : varint_write(at + 1, length);
}

/* The rest take the address of an encoded element. */

static inline const char *element_skip(const char *at)
{
    unsigned first = (unsigned char)*at++;
    size_t length;

    if (first < ELEMENT_TINY)
        return at + first;
    if (first < ELEMENT_LONG)
        return at;
    if (first > ELEMENT_LONG)
        return at + (first - ELEMENT_LONG);
    at = varint_read(at, &length);
    return at + length;
}

static inline bool element_is(const char *at, const struct element *element)
{
    /* A head gives its own length, so this stops at a difference before it can run off the end. */
    for (size_t i = 0; i < element->head_len; i++)
        if (at[i] != element->head[i])
            return false;
    return memcmp(at + element->head_len, element->text.data, element->text.len) == 0;
}

/* An integer is spelled out in `room`. */
struct bytes element_read(const char *at, char room[static INTEGER_TEXT_SIZE]);
bool element_read_integer(const char *at, int64_t *value);

/* Looks at every `stride`th element of a run, from the first. NULL if none is equal. */
const char *element_find(struct bytes run, const struct element *element, size_t stride);
