/* A snapshot as JSON: see docs/formats.md.
 *
 * Users keep these files, so a name that has been released never changes its meaning. New names
 * need no new version, since a reader skips those that it does not know. */
#pragma once

#include <jansson.h>

#include "doctor/error.h"
#include "doctor/snapshot.h"

#define SNAPSHOT_MARK "snug_snapshot" /* the first field, whose value is the version */
/* In a line as it is written, this follows the head. */
#define SNAPSHOT_BODY ",\"figures\":"

enum {
    SNAPSHOT_VERSION = 1
};

/* What it takes to index a recording. */
struct snapshot_head {
    char address[WORD_SIZE];
    double taken;
    bool same_survey; /* the survey is left out, being that of this server's last line */
};

/* One line, with its newline, for the caller to free. NULL if memory ran out. */
char *snapshot_to_line(const struct snapshot *snapshot, bool same_survey);

/* These take any JSON, or NULL, and fail if it is no snapshot or one of a later version. A field of
 * the wrong type stays unknown, and all text is escaped again. */
bool snapshot_read_head(const json_t *json, struct snapshot_head *head, struct error *error);
bool snapshot_from_json(const json_t *json, struct snapshot *snapshot, struct error *error);
