/*
 * What the runs of a workload found, kept as the JSON document that `--json` prints. The table
 * is drawn from the same document. Every string in it has been escaped.
 *
 *   {workload, seed, scale, settings: [...], status, servers: [
 *       {program, name, status, seconds, error?, skipped?,
 *        figures: {NAME: {unit, better?, values: [...], median, min, max}},
 *        expectations: [{name, expected, measured, line, met}]}]}
 */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "doctor/workload/workload.h"

/* The caller owns the document, and the document owns its servers. */
json_t *results_new(const struct workload *workload, char *const *programs);
json_t *results_server(const json_t *results, size_t index);

void results_set_name(json_t *server, const char *name);
void results_set_error(json_t *server, const struct error *error);
void results_set_skipped(json_t *server, const char *reason);
void results_add_seconds(json_t *server, double seconds);
void results_add_figure(json_t *server, const struct measurement *figure);
void results_add_expectation(json_t *server, const struct expectation *expectation);

/* Fields of any object in the document: NULL and 0 if they are absent. */
const char *results_text(const json_t *object, const char *key);
double results_number(const json_t *object, const char *key);

struct expectation results_expectation(const json_t *server, size_t index);
size_t results_failures(const json_t *server);
/* "mine.lua:7: size: expected < 2, measured 3" */
struct error results_describe_failure(const char *workload, const struct expectation *expectation);

/* In order of gravity. */
enum outcome {
    OUTCOME_PASSED,
    OUTCOME_SKIPPED,
    OUTCOME_FAILED,
    OUTCOME_COULD_NOT_RUN,
    OUTCOMES
};

const char *outcome_name(enum outcome outcome);

/* Works out each server's outcome and the gravest, and notes them in the document. */
enum outcome results_conclude(json_t *results);

/* A row for each figure and a column for each server; then the verdict. */
void results_print(const json_t *results, FILE *out);
void results_print_markdown(const json_t *results, FILE *out);

/* Puts that table between its markers in a Markdown file, or at the end if they are not there. */
bool results_update_page(const json_t *results, const char *path, struct error *error);

/* `list` is an array of documents. */
void results_print_junit(const json_t *list, FILE *out);
