#include "doctor/proc_file.h"

#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool proc_file_read(struct proc_file *file, const char *path, ...)
{
    char name[2 * PATH_MAX];
    va_list arguments;

    va_start(arguments, path);
    vsnprintf(name, sizeof name, path, arguments);
    va_end(arguments);

    FILE *in = fopen(name, "re");
    size_t length = in ? fread(file->text, 1, sizeof file->text - 1, in) : 0;

    if (in)
        fclose(in);
    file->text[length] = '\0';
    return length > 0;
}

const char *proc_file_line(const struct proc_file *file, const char *label)
{
    for (const char *at = file->text; (at = strstr(at, label)); at++)
        if (at == file->text || at[-1] == '\n')
            return at + strlen(label);
    return NULL;
}

static double number_at(const char *start)
{
    char *end = NULL;
    double number = start ? strtod(start, &end) : NAN;

    if (end == start)
        return NAN;
    return strncmp(end, " kB", 3) == 0 ? number * 1024 : number;
}

double proc_file_number(const struct proc_file *file, const char *label)
{
    return number_at(proc_file_line(file, label));
}

double proc_file_stat(const struct proc_file *file, int field)
{
    const char *at = strrchr(file->text, ')'); /* the second is a name, which may have spaces */

    for (int i = 2; at && i < field; i++)
        at = strchr(at + 1, ' ');
    return number_at(at);
}
