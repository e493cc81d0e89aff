#include "doctor/workload/value.h"

#include <math.h>
#include <string.h>

#include "doctor/workload/random.h"

/* The Box-Muller transform. */
static double standard_normal(uint64_t *stream)
{
    double radius = sqrt(-2 * log(1 - random_unit(stream)));
    return radius * cos(2 * M_PI * random_unit(stream));
}

uint32_t value_size(const struct sizes *sizes, uint64_t stream)
{
    if (sizes->min == sizes->max)
        return sizes->min;

    stream = ~stream; /* not the one that gives the bytes */
    if (sizes->sigma <= 0)
        return sizes->min + random_below(&stream, sizes->max - sizes->min + 1);
    double size = sizes->median * exp(sizes->sigma * standard_normal(&stream));
    return (uint32_t)fmin(fmax(size, sizes->min), sizes->max);
}

/* Eight characters from '@' to '_': printable, and never a number that a server could pack. */
static uint64_t next_letters(uint64_t *stream)
{
    return (random_next(stream) & 0x1f1f1f1f1f1f1f1f) | 0x4040404040404040;
}

void value_write(uint64_t stream, char *out, size_t size)
{
    uint64_t letters = next_letters(&stream);
    for (; size >= sizeof letters; out += sizeof letters, size -= sizeof letters) {
        memcpy(out, &letters, sizeof letters);
        letters = next_letters(&stream);
    }
    memcpy(out, &letters, size);
}

bool value_equals(uint64_t stream, const char *bytes, size_t size)
{
    uint64_t letters = next_letters(&stream);
    for (; size >= sizeof letters; bytes += sizeof letters, size -= sizeof letters) {
        if (memcmp(bytes, &letters, sizeof letters) != 0)
            return false;
        letters = next_letters(&stream);
    }
    return memcmp(bytes, &letters, size) == 0;
}

void value_write_digits(uint32_t number, char *out, size_t size)
{
    for (; size > 0; number /= 10)
        out[--size] = (char)('0' + number % 10);
}
