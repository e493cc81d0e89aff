/* A short text file under /proc or /sys. */
#pragma once

#include <stdbool.h>

struct kernel_file {
    char text[8192];
};

/* Takes the path as printf does. A file that cannot be read is empty. */
bool kernel_file_read(struct kernel_file *file, const char *path, ...)
    __attribute__((format(printf, 2, 3)));

/* What follows `label` on the first line that starts with it, or NULL. */
const char *kernel_file_line(const struct kernel_file *file, const char *label);
/* The number there, in bytes if it is in "kB"; or NaN. */
double kernel_file_number(const struct kernel_file *file, const char *label);
/* A field of /proc/PID/stat after the second, as proc(5) numbers them; or NaN. */
double kernel_file_stat(const struct kernel_file *file, int field);
