/*
 * What the runs of a workload found, kept as the JSON document that `--json` prints. The table
 * is drawn from the same document. Every string in it has been escaped.
 *
 *   {workload, seed, scale, status, servers: [
 *       {program, name, status, error?,
 *        figures: {NAME: {unit, better?, values: [...], median, min, max}},
 *        expectations: [{name, expected, measured, line, met}]}]}
 */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "doctor/workload/workload.h"
#include "tui/subcommand.h"

/* The caller owns the document, and the document owns its servers. */
json_t *results_new(const struct workload *workload, char *const *programs);
json_t *results_server(const json_t *results, size_t index);

void results_set_name(json_t *server, const char *name);
void results_set_error(json_t *server, const struct error *error);
void results_add_figure(json_t *server, const struct measurement *figure);
void results_add_expectation(json_t *server, const struct expectation *expectation);

/* Works out the status, and notes it in the document. */
enum status results_conclude(json_t *results);

/* A row for each figure and a column for each server; then the verdict. */
void results_print(const json_t *results, FILE *out);
