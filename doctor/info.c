#include "doctor/info.h"

#include <stdlib.h>
#include <string.h>

static void parse_number(struct info_field *field)
{
    /* strtod alone would also take "inf", and a hexadecimal id such as "12e4". */
    if (field->value_length == 0 || strspn(field->value, "-.0123456789") != field->value_length)
        return;
    char *end;
    field->number = strtod(field->value, &end);
    field->is_number = end == field->value + field->value_length;
}

bool info_next(const char **cursor, struct info_field *field)
{
    while (**cursor) {
        const char *line = *cursor;
        size_t length = strcspn(line, "\r\n");
        *cursor = line + length + strspn(line + length, "\r\n");

        const char *colon = memchr(line, ':', length);
        if (!colon || line[0] == '#')
            continue;
        *field = (struct info_field){
            .name = line,
            .name_length = (size_t)(colon - line),
            .value = colon + 1,
            .value_length = (size_t)(line + length - (colon + 1)),
        };
        parse_number(field);
        return true;
    }
    return false;
}
