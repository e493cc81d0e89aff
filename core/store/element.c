#include "core/store/element.h"

struct element element_of_integer(int64_t value)
{
    struct element element = {.text = {"", 0}};

    element.head_len = (uint8_t)(element_write_integer(element.head, value) - element.head);
    return element;
}

struct element element_of(struct bytes value)
{
    struct element element = {.text = value};
    int64_t integer;

    if (number_parse(value, &integer))
        return element_of_integer(integer);
    element.head_len = (uint8_t)(element_write_length(element.head, value.len) - element.head);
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
