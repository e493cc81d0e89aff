/* The optional first line of a script, such as "#!lua flags=no-writes,allow-stale". */
#pragma once

#include "core/reply.h"

enum script_flag {
    /* It has the line, so it is taken to write unless it says otherwise, and is refused as a whole
     * where a write would be. */
    SCRIPT_DECLARED = 1 << 0,
    SCRIPT_NO_WRITES = 1 << 1,
    SCRIPT_ALLOW_OOM = 1 << 2,
    SCRIPT_ALLOW_STALE = 1 << 3,
};

/* False, with an error replied, if the line is wrong. */
bool shebang_parse(struct bytes source, unsigned *flags, struct reply *reply);

/* The source from the end of that line on, so that the other lines keep their numbers. */
struct bytes shebang_skip(struct bytes source);
