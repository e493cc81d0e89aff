/* Reads the text of an INFO reply, from Redis, Valkey or snug, one field at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* `name` and `value` point into the text, and are not terminated. */
struct info_field {
    const char *name;
    size_t name_length;
    const char *value;
    size_t value_length;
    bool is_number; /* the whole value is one: not "7.2.4", "1.5M" or "keys=3" */
    double number;
};

/* Gives the next field of the C string at `*cursor` and moves past it; false at the end. */
bool info_next(const char **cursor, struct info_field *field);
