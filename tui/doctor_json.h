/* What `snug doctor --json` prints: see docs/doctor.md. */
#pragma once

#include <jansson.h>

#include "doctor/diagnosis.h"

/* The caller owns each result. `compare` is as for report_print(). */
json_t *doctor_json(const struct diagnosis *diagnosis, const struct snapshot *now,
                    const struct snapshot *compare);
json_t *doctor_json_failure(const char *address, const char *error);

/* Takes over an array of those, of which the first is no failure. The result is the first node's,
 * but with the findings and the unchecked items of all, and with the array as "nodes". */
json_t *doctor_json_cluster(json_t *nodes, enum severity worst, const char *verdict);

/* Takes it over. */
void doctor_json_print(json_t *report);
