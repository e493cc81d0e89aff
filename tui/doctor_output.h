/* Diagnoses each server of a ward, and prints the result on standard output. */
#pragma once

#include "doctor/collect/examine.h"
#include "doctor/report.h"

struct doctor_output {
    bool json;
    bool compare; /* show how each ledger has changed since `before` */
    void (*diagnose)(struct diagnosis *, const struct snapshot *now, const struct snapshot *before);
};

/* Returns the gravest finding's severity. */
enum severity doctor_print(const struct ward *ward, struct doctor_output output);

/* Colour on a terminal, and Unicode in a UTF-8 locale. */
struct report_style doctor_style(FILE *out);
