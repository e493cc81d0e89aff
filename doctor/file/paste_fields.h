/* Finds the names that the doctor knows in clean text, and the value that follows each.
 *
 * It does not parse any one form of output. Between a name and its value it passes over what
 * redis-cli, JSON, CSV, Python and the wire put there, and all other text is ignored. */
#pragma once

#include "doctor/error.h"
#include "doctor/snapshot.h"

struct pasted_field {
    enum source source;
    char name[48];         /* as a snapshot or replies.h knows it */
    char value[WORD_SIZE]; /* a size is in bytes */
    long database;         /* of MEMORY STATS's tables */
    /* It only stands in for a figure that is missing: it is rounded, like "1.50G", or comes from a
     * source other than the figure's own. */
    bool spare;
};

struct field_scan {
    const char *text;
    const char *cursor;
    long database;
    struct snapshot *scratch; /* initialised, for trying names on */
};

enum scan_result {
    SCAN_FIELD,
    SCAN_END,
    SCAN_AMBIGUOUS, /* the error says how */
};

enum scan_result paste_next_field(struct field_scan *scan, struct pasted_field *field,
                                  struct error *error);
