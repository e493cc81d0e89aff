/* Made-up values. Size and bytes are both functions of a random stream's state. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    VALUE_SIZE_MAX = 64 << 20
};

/* Value sizes in [min, max]: log-normal and clamped if `sigma` is above zero, else uniform. */
struct sizes {
    uint32_t min, max;
    double median, sigma;
};

uint32_t value_size(const struct sizes *sizes, uint64_t stream);
void value_write(uint64_t stream, char *out, size_t size);
bool value_equals(uint64_t stream, const char *bytes, size_t size);

/* In decimal, with zeros in front to make up the size. */
void value_write_digits(uint32_t number, char *out, size_t size);
