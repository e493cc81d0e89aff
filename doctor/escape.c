#include "doctor/escape.h"

#include <stdio.h>

struct escaped escape(const char *text)
{
    struct escaped escaped;
    char *out = escaped.text;
    const char *last = escaped.text + sizeof escaped.text - sizeof "\\xNN";

    for (; *text && out <= last; text++) {
        if ((*text >= ' ' && *text <= '~') || *text == '\n')
            *out++ = *text;
        else
            out += snprintf(out, sizeof "\\xNN", "\\x%02x", (unsigned char)*text);
    }
    *out = '\0';
    return escaped;
}
