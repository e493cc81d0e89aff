#include "core/persist/aof_load.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/apply.h"
#include "core/base/memory.h"
#include "core/persist/aof_adopt.h"
#include "core/persist/aof_rewrite.h"
#include "core/persist/file.h"
#include "core/persist/rdb_load.h"
#include "core/server.h"

struct replay {
    struct server *server;
    bool single;   /* the one file is outside the folder, and has no manifest */
    size_t opened; /* of the manifest's parts */
    int64_t started;
    struct applier applier;

    /* The file being read. It is mapped, so that a damaged length cannot ask for memory. */
    struct aof_path path;
    int fd;
    struct bytes text;
    size_t at;
    size_t whole; /* up to the last command outside a transaction */
    struct rdb_load *snapshot;
    uint64_t bytes_before; /* in earlier files */
};

__attribute__((format(printf, 2, 3))) static enum load_result fail(const struct replay *replay,
                                                                   const char *format, ...)
{
    char why[1024];
    va_list args;

    va_start(args, format);
    vsnprintf(why, sizeof why, format, args);
    va_end(args);
    log_write(&replay->server->log, LOG_WARNING, "Cannot load %s: %s", replay->path.text, why);
    return LOAD_FAILED;
}

/* ---- One file ---- */

static struct aof_path path_of_part(const struct replay *replay, size_t i)
{
    const struct server *server = replay->server;
    const char *name = manifest_part(&server->aof.manifest, i)->name;
    struct aof_path path = aof_path_of(&server->config, name);

    if (replay->single)
        snprintf(path.text, sizeof path.text, "%s", name);
    return path;
}

static enum load_result open_part(struct replay *replay)
{
    struct stat status;

    replay->path = path_of_part(replay, replay->opened++);
    replay->at = replay->whole = 0;
    replay->applier.client.database = 0;
    replay->fd = open(replay->path.text, O_RDONLY | O_CLOEXEC);
    if (replay->fd < 0 || fstat(replay->fd, &status) != 0)
        return fail(replay, "%m");
    if (!S_ISREG(status.st_mode))
        return fail(replay, "it is not a file");
    if (!status.st_size)
        return strstr(replay->path.text, ".base.rdb") ? fail(replay, "it is empty") : LOAD_MORE;

    void *text = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, replay->fd, 0);
    if (text == MAP_FAILED)
        return fail(replay, "%m");
    replay->text = (struct bytes){text, (size_t)status.st_size};
    madvise(text, replay->text.len, MADV_SEQUENTIAL);
    if (replay->opened == 1 &&
        (bytes_start_with(replay->text, "REDIS") || bytes_start_with(replay->text, "VALKEY")))
        replay->snapshot = rdb_load_open(replay->server, replay->fd, true);
    return LOAD_MORE;
}

static void close_part(struct replay *replay)
{
    if (replay->snapshot)
        rdb_load_close(replay->snapshot);
    if (replay->text.len)
        munmap((void *)replay->text.data, replay->text.len);
    if (replay->fd >= 0)
        close(replay->fd);
    replay->bytes_before += replay->text.len;
    replay->snapshot = NULL;
    replay->text = (struct bytes){0};
    replay->fd = -1;
}

static enum load_result read_snapshot(struct replay *replay)
{
    enum load_result result = rdb_load_step(replay->snapshot);
    const struct rdb_report *report = rdb_load_report(replay->snapshot);

    if (result == LOAD_FAILED)
        return fail(replay, "%s", report->error);
    if (result == LOAD_DONE) {
        replay->at = replay->whole = report->bytes;
        rdb_load_commit(replay->snapshot);
        rdb_load_close(replay->snapshot);
        replay->snapshot = NULL;
    }
    return LOAD_MORE;
}

/* ---- A cut end ---- */

/* A damaged length can make the rest of a file look like one unfinished command. */
static bool keep_if_suspect(const struct replay *replay)
{
    struct bytes tail = {replay->text.data + replay->whole, replay->text.len - replay->whole};
    char path[sizeof replay->path + AOF_SUFFIX_SIZE];

    if (!memmem(replay->text.data + replay->at, replay->text.len - replay->at, "\r\n*", 3))
        return true;
    snprintf(path, sizeof path, "%s.cut-at-%zu", replay->path.text, replay->whole);

    int fd = file_create(path);
    bool kept = fd >= 0 && file_write(fd, tail) && fsync(fd) == 0;
    if (kept)
        log_write(&replay->server->log, LOG_WARNING,
                  "The unfinished command seems to hold others, so the file may be damaged rather "
                  "than cut. What is dropped is kept in %s",
                  path);
    if (fd >= 0)
        close(fd);
    return kept;
}

static enum load_result drop_tail(struct replay *replay)
{
    struct server *server = replay->server;
    const char *what = applier_in_transaction(&replay->applier) ? "transaction" : "command";

    if (replay->bytes_before + replay->text.len < server->loading.job.total_bytes ||
        (!replay->single && manifest_part(&server->aof.manifest, replay->opened - 1)->is_base &&
         manifest_count(&server->aof.manifest) > 1))
        return fail(replay, "it ends inside the %s at byte %zu, and is not the last file", what,
                    replay->whole);
    if (!server->config.aof.load_truncated)
        return fail(
            replay,
            "it ends inside the %s at byte %zu. To drop that, set aof-load-truncated to yes", what,
            replay->whole);
    if (!keep_if_suspect(replay) || truncate(replay->path.text, (off_t)replay->whole) != 0)
        return fail(replay, "it ends inside the %s at byte %zu, which cannot be dropped: %m", what,
                    replay->whole);
    log_write(&server->log, LOG_WARNING, "%s ends inside a %s: truncated it by %zu bytes, to %zu",
              replay->path.text, what, replay->text.len - replay->whole, replay->whole);
    return LOAD_DONE;
}

/* ---- Commands ---- */

/* Such as "#TS:1700000000". */
static enum parse_result parse_annotation(struct bytes rest, size_t *length)
{
    const char *end = memchr(rest.data, '\n', rest.len);

    *length = end ? (size_t)(end + 1 - rest.data) : 0;
    return end ? PARSE_READY : PARSE_PARTIAL;
}

static enum load_result run_next(struct replay *replay)
{
    struct bytes rest = {replay->text.data + replay->at, replay->text.len - replay->at};
    struct applier *applier = &replay->applier;
    struct request request = {0};
    size_t length = 0;
    enum parse_result result = *rest.data == '#' ? parse_annotation(rest, &length)
                                                 : apply_parse(applier, rest, &request, &length);

    if (result == PARSE_PARTIAL)
        return drop_tail(replay);
    if (result == PARSE_MALFORMED)
        return fail(replay, "the command at byte %zu is damaged: %s", replay->at, applier->error);
    if (!apply_request(applier, &request))
        return fail(replay, "at byte %zu, %s", replay->at, applier->error);
    replay->at += length;
    if (!applier_in_transaction(applier))
        replay->whole = replay->at;
    return LOAD_MORE;
}

static enum load_result run_commands(struct replay *replay)
{
    size_t from = replay->at - replay->at % (size_t)getpagesize();
    enum load_result result = LOAD_MORE;

    while (result == LOAD_MORE && replay->at < replay->text.len &&
           replay->at - from < LOAD_STEP_BYTES)
        result = run_next(replay);
    replay->server->loading.loaded_bytes = replay->bytes_before + replay->at;
    /* Or else what has been read would count as the server's memory. */
    madvise((char *)replay->text.data + from, replay->at - from, MADV_DONTNEED);
    return result;
}

/* ---- The whole load ---- */

static enum load_result advance(struct replay *replay)
{
    if (replay->snapshot)
        return read_snapshot(replay);
    if (replay->at < replay->text.len)
        return run_commands(replay);
    if (applier_in_transaction(&replay->applier))
        return drop_tail(replay);
    close_part(replay);
    return replay->opened < manifest_count(&replay->server->aof.manifest) ? open_part(replay)
                                                                          : LOAD_DONE;
}

/* A short log is loaded before any client is served. */
static enum load_result step(struct server *server, void *context)
{
    uint64_t end = server->loading.loaded_bytes + LOAD_STEP_BYTES / 2;
    enum load_result result;

    do
        result = advance(context);
    while (result == LOAD_MORE && server->loading.loaded_bytes < end);
    return result;
}

static void done(struct server *server, void *context, enum load_result result)
{
    struct replay *replay = context;

    close_part(replay);
    applier_free(&replay->applier);
    if (result == LOAD_DONE && aof_adopt(server, replay->single)) {
        /* What was replayed is no client's doing. */
        server->saving.saved_changes = server->changes;
        server->stats.commands = server->stats.keyspace_hits = server->stats.keyspace_misses = 0;
        registry_reset_stats(&server->commands);
        log_write(&server->log, LOG_NOTICE,
                  "Loaded %zu keys from the append-only file in %.3f seconds", server->store.keys,
                  (double)(clock_ns(CLOCK_MONOTONIC) - replay->started) / SECOND);
    } else if (result != LOAD_CANCELLED) {
        server_fail(server);
    }
    heap_free_pinned(server->heap, replay, sizeof *replay);
}

static void start_replay(struct server *server, bool single)
{
    struct replay *replay = memory_zeroed(server->heap, sizeof *replay);
    struct load_job job = {step, done, replay, 0};
    struct stat status;

    *replay = (struct replay){server, single, .started = clock_ns(CLOCK_MONOTONIC), .fd = -1};
    applier_init(&replay->applier, server, "aof");
    for (size_t i = 0; i < manifest_count(&server->aof.manifest); i++) {
        replay->path = path_of_part(replay, i);
        if (stat(replay->path.text, &status) != 0) {
            done(server, replay, fail(replay, "%m"));
            return;
        }
        job.total_bytes += (uint64_t)status.st_size;
    }
    loading_start(server, &job);
}

bool aof_load(struct server *server)
{
    enum aof_finding finding = server->config.aof.enabled ? aof_find(server) : AOF_ABSENT;

    if (finding == AOF_UNUSABLE)
        server_fail(server);
    else if (finding != AOF_ABSENT)
        start_replay(server, finding == AOF_SINGLE);
    return finding != AOF_ABSENT;
}

void aof_start(struct server *server)
{
    if (server->aof.state != AOF_UNSTARTED || server->loading.active || server->stopping)
        return;
    server->aof.state = AOF_OFF;
    aof_configure(server);
    if (server->aof.state == AOF_BASELESS && !aof_rewrite_now(server))
        server_fail(server);
}
