/* The doctor's view of this server from inside, for MEMORY DOCTOR.
 *
 * It fills a snapshot from the same INFO that a client would read, so the two diagnoses agree. For
 * trends it keeps a minute of INFO's figures, from the first command on. */
#pragma once

#include "core/base/buffer.h"

/* All zero is an empty history. */
struct checkup {
    int64_t due;
    size_t taken;           /* ever */
    struct sample *samples; /* a ring, outside the heap's count */

    size_t first_bytes; /* of data, when the history began */
    size_t most_bytes;  /* since then */
    int64_t last_grew;
};

struct server;

void checkup_free(struct checkup *checkup);

/* Takes a sample, if that is due. */
void checkup_tick(struct server *server);

/* Changes nothing in the server. False if memory ran out. */
bool checkup_report(struct server *server, struct buffer *out);
