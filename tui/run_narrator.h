/* Follows one run of a workload: prints how it goes, and keeps what it finds in the results. */
#pragma once

#include "tui/results.h"
#include "tui/run_progress.h"

struct narrator {
    const char *workload;
    json_t *server; /* in the results */
    FILE *out;
    const struct observer *stage; /* hears where the server is and what is said; may be NULL */
    struct progress *progress;    /* private */
};

struct observer narrator_observer(struct narrator *narrator);
