#include "doctor/figure.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#define AS_ROW(id, source, name) {SOURCE_##source, name},

const struct field_row figure_rows[FIGURES] = {FIGURE_ROWS(AS_ROW)};
const struct field_row word_rows[WORDS] = {WORD_ROWS(AS_ROW)};

double figure_parse(const char *text)
{
    char *end;
    double number = strtod(text, &end);

    if (strcasecmp(text, "yes") == 0 || strcasecmp(text, "no") == 0)
        return strcasecmp(text, "yes") == 0;
    return end != text && !*end && fabs(number) < LARGEST_FIGURE ? number : NAN;
}

const char *source_name(enum source source)
{
    static const char *const names[SOURCES] = {
        [SOURCE_INFO] = "INFO",
        [SOURCE_STATS] = "MEMORY STATS",
        [SOURCE_BINS] = "MEMORY MALLOC-STATS",
        [SOURCE_CONFIG] = "CONFIG GET",
        [SOURCE_CLIENTS] = "CLIENT LIST",
        [SOURCE_PROCESS] = "/proc",
        [SOURCE_KEYS] = "sampled keys",
        [SOURCE_KERNEL] = "a kernel trace",
        [SOURCE_CLUSTER] = "CLUSTER NODES",
        [SOURCE_MIGRATION] = "COMMAND INFO and ACL DRYRUN",
        [SOURCE_EARLIER] = "a second sample",
    };

    return names[source];
}
