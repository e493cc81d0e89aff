/* Makes text from a server safe for a terminal, and valid in JSON. */
#pragma once

#include <stddef.h>

struct escaped {
    char text[4096];
};

/*
 * Keeps printable ASCII and newlines, writes any other byte as \xNN, and cuts what does not fit.
 * `escape(text).text` lives to the end of the full expression, so it can be an argument.
 */
struct escaped escape(const char *text);

/* The same for one line, in which a newline is escaped too. `size` is at least 5. */
void escape_bytes(char *out, size_t size, const char *bytes, size_t length);
void escape_line(char *out, size_t size, const char *text);
