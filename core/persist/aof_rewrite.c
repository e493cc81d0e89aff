#include "core/persist/aof_rewrite.h"

#include <fcntl.h>
#include <unistd.h>

#include "core/persist/aof_commands.h"
#include "core/persist/file.h"
#include "core/server.h"

enum {
    /* After a failure, the pause before the next try doubles this often, from a second. */
    MOST_DOUBLINGS = 6
};

static bool complain(struct server *server, const char *path)
{
    log_write(&server->log, LOG_WARNING, "Cannot rewrite the append-only file: %s: %m", path);
    return false;
}

bool aof_is_rewriting(const struct server *server)
{
    return server->child.job.purpose == CHILD_REWRITE;
}

/* ---- Before the base is written ---- */

/* While the log is not on, the folder may hold anything. */
static bool open_folder(struct server *server)
{
    const struct config *config = &server->config;
    const char *folder = config->aof.folder.data;
    char problem[MANIFEST_PROBLEM_SIZE];

    if (!file_make_folder(folder))
        return complain(server, folder);
    if (!manifest_read(&server->aof.manifest, config, problem)) {
        log_write(&server->log, LOG_WARNING, "Cannot replace %s: %s", MANIFEST_PATH(config),
                  problem);
        return false;
    }
    if (manifest_count(&server->aof.manifest))
        return true;

    /* It tells a first log that was never finished from one that has lost its manifest. */
    int fd = file_create(MANIFEST_DRAFT_PATH(config));
    return (fd >= 0 && close(fd) == 0) || complain(server, MANIFEST_DRAFT_PATH(config));
}

/* A child of a server that was killed may still be writing to a file of that name. */
static int create_anew(struct server *server, const char *path)
{
    janitor_unlink(&server->janitor, path);

    int fd = file_create(path);
    if (fd < 0)
        complain(server, path);
    return fd;
}

static bool list_sequel(struct server *server)
{
    struct aof *aof = &server->aof;

    manifest_add(&aof->manifest, &aof->rewriting.sequel);
    if (manifest_write(&aof->manifest, &server->config))
        return true;
    /* The file stays, since the manifest on disk may list it. Being empty, it does no harm. */
    manifest_drop_last(&aof->manifest);
    return complain(server, MANIFEST_PATH(&server->config));
}

static bool start_sequel(struct server *server)
{
    struct aof *aof = &server->aof;
    struct aof_part *sequel = &aof->rewriting.sequel;

    /* Or else each rewrite that fails would leave another file. */
    if (aof->state == AOF_ON && !aof->appender.size) {
        *sequel = *manifest_last(&aof->manifest, false);
        return true;
    }
    *sequel = manifest_next(&aof->manifest, &server->config, false);

    int fd = file_create(aof_path_of(&server->config, sequel->name).text);
    if (fd < 0)
        return complain(server, sequel->name);
    if (!(file_claim(fd) || complain(server, sequel->name)) ||
        (aof->state == AOF_ON && !list_sequel(server))) {
        close(fd);
        return false;
    }
    aof_append_to(server, fd);
    return true;
}

static bool prepare(struct server *server)
{
    struct aof *aof = &server->aof;
    struct aof_rewriting *rewriting = &aof->rewriting;

    rewriting->fd = -1;
    /* Only the last increment may be cut by a crash. One that cannot be finished has no sequel. */
    if (aof->state == AOF_ON && !aof_settle(server))
        aof->state = AOF_BASELESS;
    rewriting->scheduled = false;
    if (aof->state != AOF_ON && !open_folder(server))
        return false;
    rewriting->base = manifest_next(&aof->manifest, &server->config, true);
    rewriting->fd = create_anew(server, BASE_DRAFT_PATH(&server->config));
    return rewriting->fd >= 0 && (aof->state == AOF_OFF || start_sequel(server));
}

/* ---- The base ---- */

static bool write_base(struct server *server, void *context)
{
    struct rdb_choices choices = saving_choices(server);
    int fd = server->aof.rewriting.fd;

    (void)context;
    choices.aof_base = true;
    choices.position = (struct rdb_position){0};

    bool written = server->config.aof.rdb_base
                       ? rdb_write(server, fd, &choices)
                       : aof_write_commands(server, fd, choices.keep_expired);
    return (written && fsync(fd) == 0) || complain(server, BASE_DRAFT_PATH(&server->config));
}

/* ---- Afterwards ---- */

static void delete_unlisted(struct server *server, const struct manifest *old)
{
    for (size_t i = 0; i < manifest_count(old); i++) {
        const char *name = manifest_part(old, i)->name;

        if (!manifest_lists(&server->aof.manifest, name))
            janitor_unlink(&server->janitor, aof_path_of(&server->config, name).text);
    }
}

/* If the manifest on disk is the new one after all, it names the increment in use as the old does.
 */
static bool switch_manifest(struct server *server)
{
    struct aof *aof = &server->aof;
    struct manifest other = {.parts.heap = server->heap};

    manifest_add(&other, &aof->rewriting.base);
    if (aof->state != AOF_OFF)
        manifest_add(&other, &aof->rewriting.sequel);

    bool written =
        manifest_write(&other, &server->config) || complain(server, MANIFEST_PATH(&server->config));
    if (written) {
        struct manifest old = aof->manifest;

        aof->manifest = other;
        other = old;
        delete_unlisted(server, &other);
    }
    manifest_clear(&other);
    return written;
}

static bool commit(struct server *server)
{
    const struct config *config = &server->config;
    struct aof *aof = &server->aof;
    struct aof_path base = aof_path_of(config, aof->rewriting.base.name);

    if (!file_commit(aof->rewriting.fd, BASE_DRAFT_PATH(config), base.text, &server->janitor))
        return complain(server, base.text);
    if (!switch_manifest(server))
        return false;
    unlink(OUTDATED_MARK_PATH(config));
    if (aof->state != AOF_OFF)
        aof_note_whole(server);
    return true;
}

static void note_failure(struct server *server)
{
    struct aof_rewriting *rewriting = &server->aof.rewriting;

    rewriting->retry_due =
        server->now + (SECOND << earlier((int64_t)rewriting->failures++, MOST_DOUBLINGS));
}

static bool conclude(struct server *server, enum child_outcome outcome)
{
    struct aof *aof = &server->aof;
    struct aof_rewriting *rewriting = &aof->rewriting;
    bool committed = outcome == CHILD_SUCCEEDED && commit(server);

    if (rewriting->fd >= 0) {
        unlink(BASE_DRAFT_PATH(&server->config));
        janitor_close(&server->janitor, rewriting->fd);
    }
    if (committed) {
        rewriting->failures = 0;
        rewriting->retry_due = 0;
        /* The tick lifts the refusal of writes, if the new increment takes them. */
        server->tick_due = server->now;
        log_write(&server->log, LOG_NOTICE, "Rewrote the append-only file as %s",
                  rewriting->base.name);
        return true;
    }
    if (outcome != CHILD_CANCELLED)
        note_failure(server);
    if (aof->state == AOF_BASELESS) {
        appender_close(&aof->appender);
        rewriting->scheduled = true;
        if (outcome != CHILD_CANCELLED)
            aof_note_no_base(server);
    }
    return false;
}

static void child_done(struct server *server, void *context, enum child_outcome outcome)
{
    struct aof_rewriting *rewriting = &server->aof.rewriting;

    (void)context;
    if (outcome != CHILD_CANCELLED) {
        rewriting->last_seconds = (server->now - server->child.started) / SECOND;
        rewriting->cow_bytes = server->child.cow_bytes;
    }
    conclude(server, outcome);
}

/* ---- When ---- */

bool aof_rewrite_start(struct server *server)
{
    struct aof_rewriting *rewriting = &server->aof.rewriting;
    struct child_job job = {CHILD_REWRITE, write_base, child_done, .kept_fds = &rewriting->fd,
                            .kept_count = 1};

    if (!prepare(server) || !child_start(server, &job))
        return conclude(server, CHILD_FAILED);
    rewriting->count++;
    log_write(&server->log, LOG_NOTICE, "Process %d is rewriting the append-only file",
              server->child.pid);
    return true;
}

bool aof_rewrite_now(struct server *server)
{
    return conclude(server,
                    prepare(server) && write_base(server, NULL) ? CHILD_SUCCEEDED : CHILD_FAILED);
}

void aof_rewrite_from(struct server *server, int snapshot)
{
    aof_restart(server);
    if (!server->config.aof.rdb_base)
        return;

    bool named = prepare(server) && file_give_name(snapshot, BASE_DRAFT_PATH(&server->config)) &&
                 dup3(snapshot, server->aof.rewriting.fd, O_CLOEXEC) >= 0;
    conclude(server, named ? CHILD_SUCCEEDED : CHILD_CANCELLED);
}

void aof_rewrite_cancel(struct server *server)
{
    if (aof_is_rewriting(server))
        child_cancel(server);
}

static bool has_outgrown_base(const struct server *server)
{
    const struct aof_options *options = &server->config.aof;
    const struct aof *aof = &server->aof;

    return aof->state == AOF_ON && !aof->error && options->rewrite_percentage &&
           aof_size(aof) > (uint64_t)options->rewrite_min_size &&
           100.0 * (double)aof_size(aof) >=
               (double)aof->base_size * (double)(100 + options->rewrite_percentage);
}

void aof_rewrite_tick(struct server *server)
{
    const struct aof_rewriting *rewriting = &server->aof.rewriting;

    if (!child_lives(&server->child) && !server->loading.active && !server->stopping &&
        !server->propagation.depth && server->now >= rewriting->retry_due &&
        (rewriting->scheduled || has_outgrown_base(server)))
        aof_rewrite_start(server);
}
