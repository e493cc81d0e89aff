#include "defrag/ctl.h"

#include <jemalloc/jemalloc.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

bool ctl_call(void *out, size_t out_size, void *in, size_t in_size, const char *format, ...)
{
    char name[96];
    va_list args;

    va_start(args, format);
    vsnprintf(name, sizeof name, format, args);
    va_end(args);
    return mallctl(name, out, out ? &out_size : NULL, in, in_size) == 0;
}

void ctl_refresh_stats(void)
{
    uint64_t epoch = 1;

    ctl_set(&epoch, "epoch");
}
