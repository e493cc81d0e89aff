/* A diagnosis as text for people. */
#pragma once

#include <stdio.h>

#include "doctor/diagnosis.h"

struct report_style {
    bool colour;
    bool unicode;
    int width; /* at least 60 */
};

/* `compare` is NULL, or an earlier snapshot: then the ledger also shows how each line changed. */
void report_print(FILE *out, const struct diagnosis *diagnosis, const struct snapshot *now,
                  const struct snapshot *compare, struct report_style style);

/* Only the first line. */
void report_print_verdict(FILE *out, enum severity worst, const char *verdict,
                          struct report_style style);
