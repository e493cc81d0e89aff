#include "core/base/double.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/number.h"

/* ---- Parsing ---- */

/* Up to 15 digits and their power of ten are both exact, so one division rounds correctly. */
static bool parse_short(struct bytes text, double *value)
{
    bool negative = text.len && text.data[0] == '-';
    bool in_fraction = false;
    int64_t digits = 0;
    int64_t scale = 1;

    if (text.len > 15 || text.len == negative || text.data[negative] == '.')
        return false;
    for (size_t i = negative; i < text.len; i++) {
        char next = text.data[i];

        if (next >= '0' && next <= '9') {
            digits = digits * 10 + (next - '0');
            scale *= in_fraction ? 10 : 1;
        } else if (next == '.' && !in_fraction) {
            in_fraction = true;
        } else {
            return false;
        }
    }
    *value = (double)digits / (double)(negative ? -scale : scale);
    return true;
}

/* Leaves ERANGE in errno as strtod() does. */
static bool parse_any(struct bytes text, double *value)
{
    char copy[LONG_DOUBLE_TEXT_SIZE];
    char *end;

    if (text.len >= sizeof copy)
        return false;
    *(char *)mempcpy(copy, text.data, text.len) = '\0';
    if (isspace((unsigned char)copy[0]) || strpbrk(copy, "xX"))
        return false;
    errno = 0;
    *value = strtod(copy, &end);
    return end == copy + text.len && !isnan(*value);
}

bool double_parse_loosely(struct bytes text, double *value)
{
    return parse_short(text, value) || parse_any(text, value);
}

bool double_parse(struct bytes text, double *value)
{
    return parse_short(text, value) || (text.len && parse_any(text, value) &&
                                        !(errno == ERANGE && (isinf(*value) || *value == 0)));
}

/* ---- Finding the digits ----
 *
 * This is Loitsch's Grisu2. An exact method would save a digit now and then, but clients compare
 * scores as text, and these are the digits that Redis and Valkey give. */

/* The number `bits` * 2^`exponent`. */
struct binary {
    uint64_t bits;
    int exponent;
};

/* The number `digits` * 10^`exponent`. */
struct decimal {
    uint64_t digits;
    int exponent;
};

enum {
    FIRST_POWER = -348,
    POWER_STEP = 8,
    POWER_COUNT = 87,
    /* Four bits above the point leave room to multiply a fraction by ten. */
    LONGEST_FRACTION = 60,
};

/* 10^(FIRST_POWER + index * POWER_STEP), rounded to 64 bits. */
static struct binary power_of_ten(int index)
{
    static _Thread_local struct binary powers[POWER_COUNT];
    struct binary *power = &powers[index];

    if (!power->bits) {
        char text[DOUBLE_TEXT_SIZE];

        snprintf(text, sizeof text, "1e%d", FIRST_POWER + index * POWER_STEP);
        power->bits = (uint64_t)rintl(ldexpl(frexpl(strtold(text, NULL), &power->exponent), 64));
        power->exponent -= 64;
    }
    return *power;
}

static uint64_t multiply(uint64_t a, uint64_t b)
{
    return (uint64_t)(((unsigned __int128)a * b + (UINT64_C(1) << 63)) >> 64);
}

/* The numbers that read back as one double, in fixed point, times 10^-`exponent`. */
struct interval {
    uint64_t top;
    uint64_t width;
    uint64_t to_value; /* down from the top */
    int point;         /* bits of fraction */
    int exponent;
};

static struct interval interval_around(double value)
{
    const uint64_t hidden_bit = UINT64_C(1) << 52;
    uint64_t raw;

    memcpy(&raw, &value, sizeof raw);

    int biased = (int)(raw >> 52);
    uint64_t mantissa = (raw & (hidden_bit - 1)) | (biased ? hidden_bit : 0);
    int shift = __builtin_clzll(mantissa);
    int exponent = (biased ? biased : 1) - 1075 - shift;
    uint64_t middle = mantissa << shift;
    uint64_t above = UINT64_C(1) << (shift - 1);
    uint64_t below = mantissa == hidden_bit ? above / 2 : above;

    /* The smallest power that leaves no more than the longest fraction. */
    double least = (-LONGEST_FRACTION - 1 - exponent) * (M_LN2 / M_LN10);
    int index = (int)((least - FIRST_POWER) / POWER_STEP) + 1;
    struct binary power = power_of_ten(index);

    /* Each product may be off by one, so both ends move inwards. */
    uint64_t top = multiply(middle + above, power.bits) - 1;
    return (struct interval){
        .top = top,
        .width = top - (multiply(middle - below, power.bits) + 1),
        .to_value = top - multiply(middle, power.bits),
        .point = -(exponent + power.exponent + 64),
        .exponent = -(FIRST_POWER + index * POWER_STEP),
    };
}

/* Cuts the interval's top to the fewest digits that stay inside. `value` is positive and finite. */
static struct decimal decimal_of(double value)
{
    struct interval in = interval_around(value);
    struct decimal decimal = {in.top >> in.point, in.exponent};
    uint64_t unit = UINT64_C(1) << in.point; /* of the last digit */
    uint64_t cut = in.top & (unit - 1);
    bool is_whole = cut <= in.width;

    while (is_whole && decimal.digits >= 10 && decimal.digits % 10 * unit <= in.width - cut) {
        cut += decimal.digits % 10 * unit;
        unit *= 10;
        decimal = (struct decimal){decimal.digits / 10, decimal.exponent + 1};
    }
    while (!is_whole && cut >= in.width) {
        cut *= 10;
        in.width *= 10;
        in.to_value *= 10;
        decimal = (struct decimal){decimal.digits * 10 + (cut >> in.point), decimal.exponent - 1};
        cut &= unit - 1;
    }
    /* Of the decimals of this length, take the nearest. */
    while (cut < in.to_value && in.width - cut >= unit && in.to_value - cut > unit / 2) {
        decimal.digits--;
        cut += unit;
    }
    return decimal;
}

/* ---- Printing. Each returns the end of what it wrote. ---- */

static char *write_zeros(char *at, int count)
{
    return (char *)memset(at, '0', (size_t)count) + count;
}

/* `whole` of the digits come before the point. */
static char *write_plain(char *at, struct bytes digits, int whole)
{
    if (whole <= 0)
        return mempcpy(write_zeros(mempcpy(at, "0.", 2), -whole), digits.data, digits.len);
    if ((size_t)whole >= digits.len)
        return write_zeros(mempcpy(at, digits.data, digits.len), whole - (int)digits.len);
    at = mempcpy(at, digits.data, (size_t)whole);
    *at++ = '.';
    return mempcpy(at, digits.data + whole, digits.len - (size_t)whole);
}

static char *write_decimal(char *at, struct decimal decimal)
{
    char room[INTEGER_TEXT_SIZE];
    struct bytes digits = number_format((int64_t)decimal.digits, room);
    int magnitude = decimal.exponent + (int)digits.len - 1;

    if (decimal.exponent < 8 && (decimal.exponent > -7 || abs(magnitude) < 4))
        return write_plain(at, digits, magnitude + 1);
    at = mempcpy(write_plain(at, digits, 1), magnitude < 0 ? "e-" : "e+", 2);
    digits = number_format(abs(magnitude), room);
    return mempcpy(at, digits.data, digits.len);
}

struct bytes double_format(double value, char room[static DOUBLE_TEXT_SIZE])
{
    if (value == 0)
        return bytes_of(signbit(value) ? "-0" : "0");
    if (fabs(value) <= 0x1p62 && value == (double)(int64_t)value)
        return number_format((int64_t)value, room);
    if (isinf(value))
        return bytes_of(value < 0 ? "-inf" : "inf");
    room[0] = '-';

    const char *end = write_decimal(room + (value < 0), decimal_of(fabs(value)));
    return (struct bytes){room, (size_t)(end - room)};
}
