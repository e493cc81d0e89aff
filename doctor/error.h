/*
 * Why something failed, in words for the user. A function that takes a `struct error` fills it
 * when it returns false or NULL. The text may quote a server: escape it before it is shown.
 */
#pragma once

#include <stdbool.h>

struct error {
    char text[4096];
};

/* Both return false, so that a failing function can end in `return error_set(...)`. */
bool error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool error_append(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
