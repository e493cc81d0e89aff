/* Writes snapshots to a file, one a line. recording.h reads them back. */
#pragma once

#include "doctor/error.h"
#include "doctor/snapshot.h"

enum recorder_mode {
    RECORDER_APPEND, /* refuses a file that holds something else */
    RECORDER_REPLACE,
};

struct recorder;

/* "-" is standard output. A new file is for its owner alone, since it may hold key names. */
struct recorder *recorder_open(const char *path, enum recorder_mode mode, struct error *error);
void recorder_close(struct recorder *recorder); /* accepts NULL */

/* Nothing is buffered. A survey that is the same as in the last snapshot of that address is not
 * written again. */
bool recorder_add(struct recorder *recorder, const struct snapshot *snapshot, struct error *error);
