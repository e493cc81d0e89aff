/* Time, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_SECOND INT64_C(1000000000)

static inline int64_t clock_from_timespec(struct timespec time)
{
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

static inline struct timespec clock_to_timespec(int64_t ns)
{
    return (struct timespec){.tv_sec = ns / NS_PER_SECOND, .tv_nsec = ns % NS_PER_SECOND};
}

static inline double clock_seconds(int64_t ns)
{
    return (double)ns / (double)NS_PER_SECOND;
}

/* The monotonic clock. */
static inline int64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return clock_from_timespec(now);
}

static inline int64_t clock_unix_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return clock_from_timespec(now) / 1000000;
}

static inline void clock_sleep(int64_t ns)
{
    struct timespec duration = clock_to_timespec(ns);
    nanosleep(&duration, NULL);
}
