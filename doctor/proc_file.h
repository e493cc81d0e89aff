/* A short text file under /proc or /sys. */
#pragma once

#include <stdbool.h>

struct proc_file {
    char text[8192];
};

/* Takes the path as printf does. A file that cannot be read is empty. */
bool proc_file_read(struct proc_file *file, const char *path, ...)
    __attribute__((format(printf, 2, 3)));

/* What follows `label` on the first line that starts with it, or NULL. */
const char *proc_file_line(const struct proc_file *file, const char *label);
/* The number there, in bytes if it is in "kB"; or NaN. */
double proc_file_number(const struct proc_file *file, const char *label);
/* A field of /proc/PID/stat after the second, as proc(5) numbers them; or NaN. */
double proc_file_stat(const struct proc_file *file, int field);
