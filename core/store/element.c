#include "core/store/element.h"

#include "core/base/compact.h"

struct element element_of_integer(int64_t value)
{
    struct element element = {.head_len = 1, .text = {"", 0}};

    if (value >= 0 && value < ELEMENT_LONG - ELEMENT_TINY) {
        element.head[0] = (char)(ELEMENT_TINY + value);
        return element;
    }

    size_t size = compact_size(value);
    element.head[0] = (char)(ELEMENT_LONG + size);
    element.head_len = (uint8_t)(1 + size);
    compact_write(element.head + 1, value, size);
    return element;
}

struct element element_of(struct bytes value)
{
    struct element element = {.head = {(char)value.len}, .head_len = 1, .text = value};
    int64_t integer;

    if (number_parse(value, &integer))
        return element_of_integer(integer);
    if (value.len >= ELEMENT_TINY) {
        element.head[0] = (char)ELEMENT_LONG;
        element.head_len = (uint8_t)(varint_write(element.head + 1, value.len) - element.head);
    }
    return element;
}

char *element_write(char *at, const struct element *element)
{
    return mempcpy(mempcpy(at, element->head, element->head_len), element->text.data,
                   element->text.len);
}

bool element_read_integer(const char *at, int64_t *value)
{
    unsigned first = (unsigned char)*at;

    if (first < ELEMENT_TINY || first == ELEMENT_LONG)
        return false;
    *value =
        first < ELEMENT_LONG ? first - ELEMENT_TINY : compact_read(at + 1, first - ELEMENT_LONG);
    return true;
}

struct bytes element_read(const char *at, char room[static INTEGER_TEXT_SIZE])
{
    struct bytes text = {at + 1, (unsigned char)*at};
    int64_t integer;

    if (element_read_integer(at, &integer))
        return number_format(integer, room);
    if (text.len == ELEMENT_LONG)
        text.data = varint_read(at + 1, &text.len);
    return text;
}

const char *element_find(struct bytes run, const struct element *element, size_t stride)
{
    for (const char *at = run.data; at < run.data + run.len;) {
        if (element_is(at, element))
            return at;
        for (size_t i = 0; i < stride; i++)
            at = element_skip(at);
    }
    return NULL;
}
