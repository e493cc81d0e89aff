/* What SCAN shares with the commands that scan a collection. */
#pragma once

#include "core/commands/call.h"

struct scan {
    struct call *call;
    uint64_t cursor;
    size_t wanted;
    struct bytes pattern;
    enum value_type type; /* only SCAN takes one */
    bool names_only;      /* NOVALUES for HSCAN, NOSCORES for ZSCAN */

    size_t mark;
    size_t replied; /* the caller counts the elements that it adds */
};

/* Takes the cursor at `argv[at]`. */
bool scan_parse_cursor(struct scan *scan, struct call *call, size_t at);
/* Takes the options from `argv[at]` on, and starts the reply. */
bool scan_parse_options(struct scan *scan, size_t at);

bool scan_matches(const struct scan *scan, struct bytes name);

/* Puts the next cursor before the elements that have been added. */
void scan_finish(struct scan *scan, uint64_t cursor);
