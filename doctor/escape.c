#include "doctor/escape.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static void write_escaped(char *out, size_t size, const char *bytes, size_t length, bool newlines)
{
    const char *last = out + size - sizeof "\\xNN";

    for (const char *end = bytes + length; bytes < end && out <= last; bytes++) {
        if ((*bytes >= ' ' && *bytes <= '~') || (*bytes == '\n' && newlines))
            *out++ = *bytes;
        else
            out += snprintf(out, sizeof "\\xNN", "\\x%02x", (unsigned char)*bytes);
    }
    *out = '\0';
}

struct escaped escape(const char *text)
{
    struct escaped escaped;

    write_escaped(escaped.text, sizeof escaped.text, text, strlen(text), true);
    return escaped;
}

void escape_bytes(char *out, size_t size, const char *bytes, size_t length)
{
    write_escaped(out, size, bytes, length, false);
}

void escape_line(char *out, size_t size, const char *text)
{
    escape_bytes(out, size, text, strlen(text));
}
