/* Opens any file that tells of a server: saved snapshots, a recording, or pasted text. */
#pragma once

#include "doctor/error.h"
#include "doctor/snapshot.h"

struct saved {
    /* Then the file was not read, and there are no servers. A pipe's contents are gone. */
    bool is_rdb;
    size_t damaged; /* snapshots that were cut short, and skipped */
    size_t count;   /* at least 1, unless it is an RDB */
    /* `now` is the latest; if the file names no address, its own name stands in. `before` is from
     * up to ten minutes earlier, and the same run of the server, where there is a choice. */
    struct patient servers[];
};

/* "-" is standard input. The caller free()s the result. The error names the file. */
struct saved *saved_open(const char *path, struct error *error);
