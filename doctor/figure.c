#include "doctor/figure.h"

#define AS_ROW(id, source, name) {SOURCE_##source, name},

const struct field_row figure_rows[FIGURES] = {FIGURE_ROWS(AS_ROW)};
const struct field_row word_rows[WORDS] = {WORD_ROWS(AS_ROW)};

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
        [SOURCE_EARLIER] = "a second sample",
    };

    return names[source];
}
