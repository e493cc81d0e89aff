/* Runs `snug doctor --json`, and reads its report. */
#pragma once

#include <jansson.h>

#include "tests/support/client.h"

/* Also checks what holds for every report: the ledger adds up, and the exit status agrees with the
 * findings. `options` may be NULL. */
json_t *doctor_run(const char *const options[]);
json_t *doctor_visit(const struct server *server, const char *const options[]);
json_t *doctor_read(const char *text, const char *const options[]);

/* The ids of the findings that are warnings or worse, in alphabetical order, with spaces between.
 */
const char *troubles(const json_t *report);
#define assert_troubles(report, ids) check_troubles(report, ids, __FILE__, __LINE__)
void check_troubles(const json_t *report, const char *ids, const char *file, int line);

/* The element of the report's `list` whose `key` is `value`; the test fails without one. */
json_t *report_item(const json_t *report, const char *list, const char *key, const char *value);
#define finding(report, id) report_item(report, "findings", "id", id)
#define ledger_bytes(report, name) number_in(report_item(report, "ledger", "name", name), "bytes")

double number_in(const json_t *object, const char *key);
/* A string as it is, and anything else as JSON. */
const char *text_in(const json_t *object, const char *key);

/* Sends each command of a finding's remedy. None may be refused. */
void apply_remedy(struct client *client, const json_t *finding);

/* Runs a Lua statement in the server for each `i` from 1 to `count`, with `call` for redis.call and
 * `pad(n)` for n bytes. It has no double quotes. */
void for_each(struct client *client, int count, const char *statement);

/* Writes a file in a folder of its own, and returns its path. */
const char *file_with(const char *text);
