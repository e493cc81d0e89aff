#include "core/base/number.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

bool number_parse(struct bytes text, int64_t *value)
{
    bool negative = text.len && text.data[0] == '-';
    size_t digits = text.len - negative;
    uint64_t magnitude = 0;

    /* Nineteen digits cannot overflow 64 unsigned bits. */
    if (digits == 0 || digits > 19 || (text.data[negative] == '0' && text.len > 1))
        return false;
    for (size_t i = negative; i < text.len; i++) {
        unsigned digit = (unsigned)(text.data[i] - '0');

        if (digit > 9)
            return false;
        magnitude = magnitude * 10 + digit;
    }
    if (magnitude > (uint64_t)INT64_MAX + negative)
        return false;
    *value = (int64_t)(negative ? -magnitude : magnitude);
    return true;
}

struct bytes number_format(int64_t value, char room[static INTEGER_TEXT_SIZE])
{
    uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
    size_t length = value < 0 ? 2 : 1;

    for (uint64_t power = 10; power <= magnitude; power *= 10)
        length++;
    room[0] = '-';

    char *digit = room + length;
    do {
        *--digit = (char)('0' + magnitude % 10);
        magnitude /= 10;
    } while (magnitude);
    return (struct bytes){room, length};
}

bool number_parse_size(struct bytes text, int64_t *value)
{
    static const struct {
        const char *name;
        int64_t bytes;
    } units[] = {
        {"", 1},        {"b", 1},        {"k", 1000},       {"kb", 1 << 10},
        {"m", 1000000}, {"mb", 1 << 20}, {"g", 1000000000}, {"gb", 1 << 30},
    };
    struct bytes count = {text.data, 0};

    while (count.len < text.len && isdigit((unsigned char)text.data[count.len]))
        count.len++;

    struct bytes unit = {text.data + count.len, text.len - count.len};
    while (count.len > 1 && count.data[0] == '0')
        count = (struct bytes){count.data + 1, count.len - 1};
    for (size_t i = 0; i < LENGTH_OF(units); i++)
        if (bytes_is(unit, units[i].name))
            return number_parse(count, value) &&
                   !__builtin_mul_overflow(*value, units[i].bytes, value);
    return false;
}

bool number_parse_long_double(struct bytes text, long double *value)
{
    char copy[LONG_DOUBLE_TEXT_SIZE];
    char *end;

    if (text.len == 0 || text.len >= sizeof copy || isspace((unsigned char)text.data[0]))
        return false;
    *(char *)mempcpy(copy, text.data, text.len) = '\0';
    errno = 0;
    *value = strtold(copy, &end);
    return end == copy + text.len && !isnan(*value) &&
           !(errno == ERANGE && (isinf(*value) || *value == 0));
}

struct bytes number_format_long_double(long double value, char room[static LONG_DOUBLE_TEXT_SIZE])
{
    if (fabsl(value) < 1e18L && value == (long double)(int64_t)value)
        return number_format((int64_t)value, room);

    struct bytes text = {room, (size_t)snprintf(room, LONG_DOUBLE_TEXT_SIZE, "%.17Lf", value)};
    while (room[text.len - 1] == '0')
        text.len--;
    text.len -= room[text.len - 1] == '.';
    return bytes_is(text, "-0") ? bytes_of("0") : text;
}
