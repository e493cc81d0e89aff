#include "core/persist/saving.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/config/save_points.h"
#include "core/persist/rdb_load.h"
#include "core/server.h"

/* After a failure, a save point waits this long. */
#define RETRY_DELAY (5 * SECOND)

enum {
    TEMPORARY_NAME_SIZE = 32
};

static void note_saved(struct server *server, uint64_t changes)
{
    struct saving *saving = &server->saving;

    saving->saved_changes = changes;
    saving->saved_ms = clock_ns(CLOCK_REALTIME) / MILLISECOND;
    saving->saved_at = clock_ns(CLOCK_MONOTONIC);
    saving->failed = false;
}

void saving_init(struct server *server)
{
    server->saving.last_seconds = -1;
    note_saved(server, server->changes);
}

struct rdb_choices saving_choices(const struct server *server)
{
    return (struct rdb_choices){
        .dialect = (enum rdb_dialect)server->config.rdb_dialect,
        .keep_expired = server->replication.following,
    };
}

/* ---- Saving ---- */

static const char *temporary_name(pid_t writer, char room[static TEMPORARY_NAME_SIZE])
{
    snprintf(room, TEMPORARY_NAME_SIZE, "temp-%d.rdb", writer);
    return room;
}

static bool write_file(struct server *server, struct janitor *janitor)
{
    const struct config *config = &server->config;
    struct rdb_choices choices = saving_choices(server);
    char temporary[TEMPORARY_NAME_SIZE];

    choices.position = replication_position(server, choices.keep_expired);

    int fd = file_create(temporary_name(getpid(), temporary));
    bool saved = fd >= 0 && rdb_write(server, fd, &choices) &&
                 file_commit(fd, temporary, config->dbfilename.data, janitor);

    if (saved) {
        log_write(&server->log, LOG_NOTICE, "DB saved on disk");
    } else {
        log_write(&server->log, LOG_WARNING, "Cannot save %s in %s: %m", config->dbfilename.data,
                  config->dir.data);
        unlink(temporary);
    }
    if (fd >= 0)
        close(fd);
    return saved;
}

/* Its data would replace the newer. */
static void cancel_older_save(struct server *server)
{
    if (server->child.job.purpose == CHILD_SAVE)
        child_cancel(server);
}

bool saving_save(struct server *server)
{
    cancel_older_save(server);
    server->saving.saves++;
    if (!write_file(server, &server->janitor))
        return false;
    note_saved(server, server->changes);
    return true;
}

static bool save_in_child(struct server *server, void *context)
{
    (void)context;
    return write_file(server, NULL);
}

static void end_background_save(struct server *server, void *context, enum child_outcome outcome)
{
    struct saving *saving = &server->saving;
    char temporary[TEMPORARY_NAME_SIZE];

    (void)context;
    saving->last_seconds = (clock_ns(CLOCK_MONOTONIC) - server->child.started) / SECOND;
    if (outcome == CHILD_SUCCEEDED) {
        saving->cow_bytes = server->child.cow_bytes;
        note_saved(server, saving->forked_changes);
        log_write(&server->log, LOG_NOTICE, "Background saving terminated with success");
        return;
    }
    janitor_unlink(&server->janitor, temporary_name(server->child.pid, temporary));
    saving->failed |= outcome == CHILD_FAILED;
    log_write(&server->log, LOG_WARNING, "Background saving %s",
              outcome == CHILD_FAILED ? "failed" : "was cancelled");
}

bool saving_start(struct server *server)
{
    static const struct child_job job = {
        .purpose = CHILD_SAVE, .run = save_in_child, .done = end_background_save};
    struct saving *saving = &server->saving;

    saving->saves++;
    saving->tried_at = server->now;
    saving->forked_changes = server->changes;
    if (!child_start(server, &job)) {
        saving->failed = true;
        return false;
    }
    saving->scheduled = false;
    log_write(&server->log, LOG_NOTICE, "Background saving started by pid %d", server->child.pid);
    return true;
}

static bool has_reached_save_point(const struct server *server)
{
    uint64_t changes = server->changes - server->saving.saved_changes;
    int64_t seconds = (server->now - server->saving.saved_at) / SECOND;
    struct bytes points = server->config.save;

    for (struct save_point point; save_points_next(&points, &point);) {
        if (seconds >= point.seconds && changes >= (uint64_t)point.changes) {
            log_write(&server->log, LOG_NOTICE,
                      "%" PRIu64 " changes in %" PRId64 " seconds: saving", changes, seconds);
            return true;
        }
    }
    return false;
}

void saving_tick(struct server *server)
{
    const struct saving *saving = &server->saving;

    if (child_lives(&server->child) || server->loading.active || server->stopping ||
        (saving->failed && server->now < saving->tried_at + RETRY_DELAY))
        return;
    if (saving->scheduled || has_reached_save_point(server))
        saving_start(server);
}

void saving_note_flush(struct server *server)
{
    cancel_older_save(server);
    /* While a log is replayed, the data is not yet what the file should hold. */
    if (server->config.save.len && !server->loading.active)
        saving_save(server);
}

void saving_adopt(struct server *server, int snapshot)
{
    char temporary[TEMPORARY_NAME_SIZE];

    if (!server->config.save.len)
        return;
    cancel_older_save(server);
    if (!file_give_name(snapshot, temporary_name(getpid(), temporary)) ||
        !file_commit(snapshot, temporary, server->config.dbfilename.data, &server->janitor)) {
        unlink(temporary);
        server->saving.scheduled = true;
    }
}

const char *saving_objection(const struct server *server)
{
    const struct config *config = &server->config;

    if (!server->saving.failed || !config->save.len || !config->stop_writes_on_bgsave_error)
        return NULL;
    return "MISCONF The last background save failed, so writes are refused until a save succeeds "
           "(see stop-writes-on-bgsave-error). The server's log has the cause.";
}

/* ---- Loading ---- */

static bool fail_to_load(const struct server *server, const char *why)
{
    log_write(&server->log, LOG_WARNING, "Cannot load %s in %s: %s", server->config.dbfilename.data,
              server->config.dir.data, why);
    return false;
}

static bool open_file(struct server *server)
{
    struct saving *saving = &server->saving;

    saving->load_fd = open(server->config.dbfilename.data, O_RDONLY | O_CLOEXEC);
    if (saving->load_fd < 0)
        return false;
    saving->load = rdb_load_open(server, saving->load_fd, saving_choices(server).keep_expired);
    return true;
}

static enum load_result read_some(struct server *server, void *context)
{
    (void)context;
    return rdb_load_step(server->saving.load);
}

static void close_file(struct server *server, enum load_result result)
{
    struct saving *saving = &server->saving;

    if (result == LOAD_DONE)
        rdb_load_commit(saving->load);
    else if (result == LOAD_FAILED)
        fail_to_load(server, rdb_load_report(saving->load)->error);
    rdb_load_close(saving->load);
    close(saving->load_fd);
    saving->load = NULL;
}

static void end_first_load(struct server *server, void *context, enum load_result result)
{
    const struct loading *loading = &server->loading;
    const struct rdb_report *report = rdb_load_report(server->saving.load);

    (void)context;
    if (result == LOAD_DONE && !report->keys_expired && !report->fields_expired)
        replication_resume(server, &report->position);
    close_file(server, result);
    if (result == LOAD_FAILED)
        server_fail(server);
    else if (result == LOAD_DONE)
        log_write(&server->log, LOG_NOTICE,
                  "DB loaded from disk: %.3f seconds, %" PRIu64 " keys and %" PRIu64
                  " that had expired",
                  (double)(server->now_ms - loading->started_ms) / 1000, loading->keys_loaded,
                  loading->keys_expired);
}

void saving_load(struct server *server)
{
    struct load_job job = {.step = read_some, .done = end_first_load};
    struct stat status;

    if (open_file(server)) {
        job.total_bytes =
            fstat(server->saving.load_fd, &status) == 0 ? (uint64_t)status.st_size : 0;
        loading_start(server, &job);
    } else if (errno != ENOENT) {
        fail_to_load(server, strerror(errno));
        server_fail(server);
    }
}

bool saving_reload(struct server *server)
{
    enum load_result result;

    if (!open_file(server))
        return fail_to_load(server, strerror(errno));
    while ((result = rdb_load_step(server->saving.load)) == LOAD_MORE)
        continue;
    close_file(server, result);
    return result == LOAD_DONE;
}
