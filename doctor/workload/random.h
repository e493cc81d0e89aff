/* SplitMix64. Any word is a good state, so a stream can start from a hash of what it is for. */
#pragma once

#include <math.h>
#include <stdint.h>

static inline uint64_t random_next(uint64_t *state)
{
    uint64_t bits = *state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* The state of an independent stream, one for each `label`. */
static inline uint64_t random_fork(uint64_t state, uint64_t label)
{
    state ^= random_next(&label);
    return random_next(&state);
}

/* In [0, bound). */
static inline uint32_t random_below(uint64_t *state, uint32_t bound)
{
    return (uint32_t)((random_next(state) >> 32) * bound >> 32);
}

/* In [0, 1). */
static inline double random_unit(uint64_t *state)
{
    return (double)(random_next(state) >> 11) * 0x1p-53;
}

/*
 * In [0, count). Gives rank k the area under x^-exponent from k - 1/2 to k + 1/2, which needs no
 * table. At exponent 1 that is 10% too much for the first rank, 2% for the second, and so on down.
 */
static inline uint32_t random_zipf(uint64_t *stream, uint32_t count, double exponent)
{
    double power = fabs(1 - exponent) < 1e-6 ? 1e-6 : 1 - exponent;
    double low = pow(0.5, power), high = pow(count + 0.5, power);
    double rank = pow(low + (high - low) * random_unit(stream), 1 / power);
    return (uint32_t)fmin(fmax(rank - 0.5, 0), count - 1);
}
