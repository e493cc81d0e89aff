/* Makes text from a server safe for a terminal, and valid in JSON. */
#pragma once

struct escaped {
    char text[4096];
};

/*
 * Keeps printable ASCII and newlines, writes any other byte as \xNN, and cuts what does not fit.
 * `escape(text).text` lives to the end of the full expression, so it can be an argument.
 */
struct escaped escape(const char *text);
