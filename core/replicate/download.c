/* A replica's full sync: the snapshot goes to a nameless file, and is loaded from there.
 *
 * It comes as "$length", or from a diskless primary as "$EOF:mark" with the mark again at its end.
 * Having all of it first means that an error in the load is the snapshot's and not the network's.
 */
#include <inttypes.h>
#include <unistd.h>

#include "core/base/number.h"
#include "core/persist/aof_rewrite.h"
#include "core/persist/rdb_load.h"
#include "core/replicate/link.h"
#include "core/replicate/replicas.h"

void download_begin(struct upstream *link, const struct rdb_position *position)
{
    link->phase = LINK_RECEIVING;
    link->download = (struct download){.position = *position, .file = -1};
    log_write(&link->server->log, LOG_NOTICE, "Starting a full sync");
}

void download_end(struct upstream *link)
{
    struct download *download = &link->download;

    if (download->load) {
        if (link->server->loading.active)
            loading_cancel(link->server);
        rdb_load_close(download->load);
    }
    if (download->file >= 0)
        janitor_close(&link->server->janitor, download->file);
    *download = (struct download){.file = -1};
}

/* ---- Loading ---- */

static void commit(struct upstream *link)
{
    struct server *server = link->server;
    struct download *download = &link->download;
    const struct rdb_report *report = rdb_load_report(download->load);

    rdb_load_commit(download->load);
    server->changes += report->keys_loaded + 1;
    replicas_drop_all(server);
    history_adopt(&server->replication.history, download->position.id, download->position.offset);
    link->database = (size_t)report->position.database;
    /* A restart must not bring back the old data, least of all after a promotion. */
    if (server->aof.state >= AOF_BASELESS)
        aof_rewrite_from(server, download->file);
    else
        saving_adopt(server, download->file);
    log_write(&server->log, LOG_NOTICE, "Full sync done: %" PRIu64 " keys", report->keys_loaded);
    download_end(link);
    follow_begin(link);
}

static enum load_result load_step(struct server *server, void *context)
{
    (void)server;
    return rdb_load_step(((struct upstream *)context)->download.load);
}

static void load_done(struct server *server, void *context, enum load_result result)
{
    struct upstream *link = context;
    const struct rdb_report *report = rdb_load_report(link->download.load);

    /* It is download_end() that has cancelled it. */
    if (link->phase != LINK_LOADING)
        return;
    if (result == LOAD_CANCELLED)
        link_fail(link, "the load was cancelled");
    else if (result == LOAD_FAILED)
        link_halt(link, "cannot load the snapshot: %s", report->error);
    else if ((uint64_t)report->position.database >= (uint64_t)server->config.databases)
        link_halt(link, "the primary uses database %" PRId64 ": raise 'databases'",
                  report->position.database);
    else
        commit(link);
}

static void begin_load(struct upstream *link)
{
    struct download *download = &link->download;

    lseek(download->file, 0, SEEK_SET);
    link->phase = LINK_LOADING;
    download->load = rdb_load_open(link->server, download->file, true);
    loading_start(link->server,
                  &(struct load_job){load_step, load_done, link, (uint64_t)download->received});
}

/* ---- Receiving ---- */

static bool take_header(struct upstream *link)
{
    struct download *download = &link->download;
    struct bytes marked = bytes_of("$EOF:");
    struct bytes line;

    if (!link_take_line(link, &line))
        return false;
    if (line.len == marked.len + END_MARK_LENGTH && bytes_start_with(line, marked.data))
        memcpy(download->end_mark, line.data + marked.len, END_MARK_LENGTH);
    else if (*line.data != '$' ||
             !number_parse((struct bytes){line.data + 1, line.len - 1}, &download->size) ||
             download->size <= 0)
        return link_fail(link, "the primary sent no snapshot, but: %.*s", BYTES_SHOWN(line));
    download->file = file_create_nameless();
    return download->file >= 0 || link_fail(link, "cannot make a file for the snapshot: %m");
}

/* How much of the input is surely snapshot. */
static size_t measure(const struct download *download, struct bytes input, bool *ends)
{
    if (download->size) {
        size_t missing = (size_t)(download->size - download->received);

        *ends = input.len >= missing;
        return *ends ? missing : input.len;
    }

    const char *mark = memmem(input.data, input.len, download->end_mark, END_MARK_LENGTH);
    *ends = mark;
    if (mark)
        return (size_t)(mark - input.data);
    return input.len > END_MARK_LENGTH ? input.len - END_MARK_LENGTH : 0;
}

void download_read(struct upstream *link)
{
    struct download *download = &link->download;
    bool ends;

    if (download->file < 0 && !take_header(link))
        return;

    struct bytes part = buffer_bytes(&link->input);
    part.len = measure(download, part, &ends);
    if (!file_write(download->file, part)) {
        link_fail(link, "cannot store the snapshot: %m");
        return;
    }
    download->received += (int64_t)part.len;
    buffer_consume(&link->input, part.len + (ends && !download->size ? END_MARK_LENGTH : 0));
    if (ends)
        begin_load(link);
}
