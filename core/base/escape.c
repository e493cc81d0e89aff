#include "core/base/escape.h"

#include <stdio.h>

/* U+0080 to U+009F, which terminals obey too, are 0xc2 and one of those bytes. */
static bool is_control(struct bytes text, size_t i)
{
    const unsigned char *bytes = (const unsigned char *)text.data;
    bool in_c1_range = bytes[i] >= 0x80 && bytes[i] < 0xa0;

    return bytes[i] < ' ' || bytes[i] == 0x7f ||
           (in_c1_range && (i == 0 || bytes[i - 1] < 0x80 || bytes[i - 1] == 0xc2));
}

size_t escape_controls(struct bytes text, char *room, size_t size)
{
    size_t length = 0;

    for (size_t i = 0; i < text.len && length + sizeof "\\xHH" <= size; i++) {
        if (is_control(text, i))
            length += (size_t)sprintf(room + length, "\\x%02x", (unsigned char)text.data[i]);
        else
            room[length++] = text.data[i];
    }
    room[length] = '\0';
    return length;
}
