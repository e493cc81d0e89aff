#include "core/config/save_points.h"

#include "core/base/number.h"

static bool next_number(struct bytes *text, int64_t *number)
{
    const char *space = memchr(text->data, ' ', text->len);
    size_t length = space ? (size_t)(space - text->data) : text->len;
    size_t taken = length + (space != NULL);

    if (!number_parse((struct bytes){text->data, length}, number))
        return false;
    *text = (struct bytes){text->data + taken, text->len - taken};
    return true;
}

bool save_points_next(struct bytes *text, struct save_point *point)
{
    struct bytes rest = *text;

    if (!next_number(&rest, &point->seconds) || !next_number(&rest, &point->changes) ||
        point->seconds < 1 || point->changes < 0)
        return false;
    *text = rest;
    return true;
}
