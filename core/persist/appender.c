#include "core/persist/appender.h"

#include <errno.h>
#include <unistd.h>

#include "core/persist/file.h"

void appender_init(struct appender *appender, struct heap *heap)
{
    *appender = (struct appender){.fd = -1, .pending.heap = heap};
    worker_init(&appender->syncer, "snug-fsync");
}

void appender_free(struct appender *appender)
{
    appender_close(appender);
    worker_stop(&appender->syncer);
}

static void end_sync(struct appender *appender)
{
    appender->syncing = false;
    if (appender->job_error)
        appender->sync_error = appender->job_error;
    if (!appender->sync_error)
        appender->synced = appender->syncing_to;
}

static void await_sync(struct appender *appender)
{
    if (appender->syncing) {
        worker_wait(&appender->syncer);
        end_sync(appender);
    }
}

void appender_open(struct appender *appender, int fd)
{
    appender->fd = fd;
    appender->size = (uint64_t)lseek(fd, 0, SEEK_END);
    appender->written = appender->added;
}

void appender_close(struct appender *appender)
{
    await_sync(appender);
    if (appender->fd >= 0)
        close(appender->fd);
    appender->fd = -1;
    appender->size = 0;
    appender->sync_error = 0;
    buffer_free(&appender->pending);
    appender->pending.failed = false;
}

bool appender_add(struct appender *appender, struct bytes bytes)
{
    appender->added += bytes.len;
    if (appender->fd >= 0)
        buffer_append(&appender->pending, bytes.data, bytes.len);
    return !appender->pending.failed;
}

static bool sync_now(struct appender *appender)
{
    await_sync(appender);
    if (!appender->sync_error && fdatasync(appender->fd) == 0)
        return true;
    /* What is still pending can be written again, but not what went before. */
    if (!appender->sync_error && appender->synced != appender->written)
        appender->sync_error = errno;
    if (appender->sync_error)
        errno = appender->sync_error;
    return false;
}

/* If the file cannot be cut, the next try writes the same bytes over what is there. */
static bool undo_write(struct appender *appender)
{
    int error = errno;

    while (ftruncate(appender->fd, (off_t)appender->size) != 0 && errno == EINTR)
        continue;
    lseek(appender->fd, (off_t)appender->size, SEEK_SET);
    errno = error;
    return false;
}

bool appender_write(struct appender *appender, bool sync)
{
    struct bytes pending = buffer_bytes(&appender->pending);

    if (appender->fd < 0)
        return true;
    if (!file_write(appender->fd, pending) ||
        (sync && appender->synced != appender->added && !sync_now(appender)))
        return undo_write(appender);
    appender->size += pending.len;
    appender->written = appender->added;
    if (sync)
        appender->synced = appender->added;
    buffer_consume(&appender->pending, pending.len);
    return true;
}

static void sync_job(void *context)
{
    struct appender *appender = context;

    appender->job_error = fdatasync(appender->fd) == 0 ? 0 : errno;
}

void appender_start_sync(struct appender *appender)
{
    if (appender->fd < 0 || appender->syncing || appender->synced == appender->written)
        return;
    appender->syncing = true;
    appender->syncing_to = appender->written;
    worker_post(&appender->syncer, sync_job, appender);
}

void appender_poll(struct appender *appender)
{
    if (appender->syncing && worker_finished(&appender->syncer))
        end_sync(appender);
}
