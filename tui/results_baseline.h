/* What an earlier `snug run --json` printed, as the standard that a new run is held to. Servers are
 * paired in order, so that one version can be held to another. */
#pragma once

#include "tui/results.h"

/* The caller owns the result: an array with a document for each workload. */
json_t *baseline_load(const char *path, struct error *error);

/* The document that was made as `results` is about to be. The error says how they differ. */
const json_t *baseline_find(const json_t *baseline, const json_t *results, struct error *error);

/* Whether any of its figures is a score. */
bool baseline_has_scores(const json_t *earlier);

/* Tells the observer, for each score that a server had, whether its median is now worse by no more
 * than `tolerance` percent. */
void baseline_judge(const json_t *earlier_server, const json_t *server, double tolerance,
                    const struct observer *observer);
