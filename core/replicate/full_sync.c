/* Making a snapshot for the replicas that need one. See replicas.h. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/persist/saving.h"
#include "core/replicate/replicas.h"

/* How often a queued replica looks whether another job's child has ended. */
#define CHILD_POLL (20 * MILLISECOND)

struct full_sync {
    int file;
    struct rdb_choices choices;
};

static bool is_in(const struct replica *replica, enum replica_phase phase)
{
    return replica->phase == phase && replica->client->fate == CLIENT_OPEN;
}

static struct replica *first_in(struct server *server, enum replica_phase phase)
{
    FOR_EACH_REPLICA(replica, server)
        if (is_in(replica, phase))
            return replica;
    return NULL;
}

/* A tool that fetches a snapshot gets what the server would save. */
static enum rdb_dialect dialect_for(const struct server *server, const struct replica *replica)
{
    if (replica->wants_snapshot_only)
        return saving_choices(server).dialect;
    return replica->is_valkey ? RDB_VALKEY : RDB_REDIS;
}

static bool write_snapshot(struct server *server, void *context)
{
    const struct full_sync *sync = context;
    bool written = rdb_write(server, sync->file, &sync->choices);

    if (!written)
        log_write(&server->log, LOG_WARNING, "Cannot write the snapshot for replicas: %m");
    return written;
}

static bool hand_over(struct server *server, struct replica *replica, int file)
{
    struct stat status;

    if (fstat(file, &status) != 0 || (replica->snapshot = fcntl(file, F_DUPFD_CLOEXEC, 0)) < 0)
        return false;
    replica->phase = REPLICA_RECEIVING;
    replica->snapshot_size = status.st_size;
    replica->client->active = server->now;
    buffer_printf(&replica->preface, "$%jd\r\n", (intmax_t)status.st_size);
    client_wake(server, replica->client);
    return true;
}

static void finish(struct server *server, void *context, enum child_outcome outcome)
{
    struct full_sync *sync = context;

    FOR_EACH_REPLICA(replica, server)
        if (is_in(replica, REPLICA_FORKED) &&
            (outcome != CHILD_SUCCEEDED || !hand_over(server, replica, sync->file)))
            client_drop(server, replica->client);
    if (sync->file >= 0)
        janitor_close(&server->janitor, sync->file);
    heap_free_pinned(server->heap, sync, sizeof *sync);
    replication_hurry(server);
}

static void enrol(struct server *server, enum rdb_dialect dialect)
{
    const struct history *history = &server->replication.history;

    FOR_EACH_REPLICA(replica, server) {
        if (!is_in(replica, REPLICA_QUEUED) || dialect_for(server, replica) != dialect)
            continue;
        replica->phase = REPLICA_FORKED;
        replica->offset = history->end;
        if (!replica->is_plain)
            buffer_printf(&replica->preface, "+FULLRESYNC %s %" PRId64 "\r\n", history->id,
                          history->end);
        client_wake(server, replica->client);
    }
}

static void start(struct server *server, const struct replica *first)
{
    struct full_sync *sync = memory_zeroed(server->heap, sizeof *sync);
    struct child_job job = {CHILD_SYNC, write_snapshot, finish, sync, &sync->file, 1};

    sync->choices.dialect = dialect_for(server, first);
    enrol(server, sync->choices.dialect);
    sync->choices.keep_expired = true;
    sync->choices.position = replication_position(server, true);
    sync->file = file_create_nameless();
    if (sync->file < 0)
        log_write(&server->log, LOG_WARNING, "Cannot make a file for the replicas' snapshot: %m");
    if (sync->file < 0 || !child_start(server, &job))
        finish(server, sync, CHILD_FAILED);
}

int64_t replicas_start_sync(struct server *server)
{
    if (server->child.job.purpose == CHILD_SYNC && !first_in(server, REPLICA_FORKED))
        child_cancel(server);

    const struct replica *first = first_in(server, REPLICA_QUEUED);
    if (!first)
        return NEVER;
    if (child_lives(&server->child) || server->loading.active)
        return server->now + CHILD_POLL;
    /* Fetching a snapshot does not make the server pay for a stream that nobody reads. */
    FOR_EACH_REPLICA(replica, server)
        if (is_in(replica, REPLICA_QUEUED) && !replica->wants_snapshot_only)
            replication_record(server);
    start(server, first);
    return NEVER;
}
