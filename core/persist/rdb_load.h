/* Reads an RDB snapshot into databases of its own, which replace the server's only if all is well.
 *
 *     load = rdb_load_open(server, fd, keep_expired);
 *     while ((result = rdb_load_step(load)) == LOAD_MORE)     or one step a turn: see loading.h
 *         continue;
 *     if (result == LOAD_DONE)
 *         rdb_load_commit(load);
 *     rdb_load_close(load);
 *
 * The input is not trusted: whatever it holds, memory grows only with the data that is really
 * there.
 */
#pragma once

#include "core/persist/loading.h"
#include "core/persist/rdb_format.h"

enum {
    RDB_ERROR_SIZE = 512
};

/* What has been read so far. */
struct rdb_report {
    /* Of the snapshot alone. More may have been read from the descriptor, so whoever wants what
     * follows must seek. */
    uint64_t bytes;
    uint64_t keys_loaded;
    uint64_t keys_expired;
    uint64_t fields_expired;
    int64_t used_memory; /* of its writer, or 0 */
    struct rdb_position position;
    char error[RDB_ERROR_SIZE]; /* after LOAD_FAILED; may quote a key, unescaped */
};

struct rdb_load;

/* Reads from where `fd` stands, and does not close it. Reads must block, as those of a file do.
 * Without `keep_expired`, keys and fields whose deadlines have passed are left out. */
struct rdb_load *rdb_load_open(struct server *server, int fd, bool keep_expired);

/* Reads about LOAD_STEP_BYTES, and notes them in the server's `loading`. */
enum load_result rdb_load_step(struct rdb_load *load);

/* Valid until the load is closed. */
const struct rdb_report *rdb_load_report(const struct rdb_load *load);

/* After LOAD_DONE. WATCH and blocked clients hear of it; nothing is propagated, and nothing counts
 * as a change. The old data is freed in the background. */
void rdb_load_commit(struct rdb_load *load);

/* At any time. */
void rdb_load_close(struct rdb_load *load);
