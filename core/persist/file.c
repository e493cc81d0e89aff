#include "core/persist/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

int file_create(const char *path)
{
    return open(path, O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
}

static bool await_room(int fd, int timeout_ms)
{
    int ready =
        poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, timeout_ms ? timeout_ms : -1);

    if (ready == 0)
        errno = ETIMEDOUT;
    return ready > 0 || errno == EINTR;
}

bool file_write(int fd, struct bytes bytes, int timeout_ms)
{
    for (size_t done = 0; done < bytes.len;) {
        ssize_t count = write(fd, bytes.data + done, bytes.len - done);

        if (count >= 0)
            done += (size_t)count;
        else if (errno != EINTR && (errno != EAGAIN || !await_room(fd, timeout_ms)))
            return false;
    }
    return true;
}

/* Keeps errno. */
static void dispose(struct janitor *janitor, int fd)
{
    int cause = errno;

    if (fd >= 0 && janitor)
        janitor_close(janitor, fd);
    else if (fd >= 0)
        close(fd);
    errno = cause;
}

bool file_sync_folder_of(const char *path)
{
    char copy[PATH_MAX];

    snprintf(copy, sizeof copy, "%s", path);

    int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* Some file systems have no such operation. */
    bool synced = folder >= 0 && (fsync(folder) == 0 || errno == EINVAL);
    dispose(NULL, folder);
    return synced;
}

bool file_make_folder(const char *path)
{
    return mkdir(path, 0777) == 0 ? file_sync_folder_of(path) : errno == EEXIST;
}

/* While a descriptor holds the file, taking its name away frees nothing. */
static int hold(const char *path)
{
    return open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

bool file_commit(int fd, const char *temporary, const char *path, struct janitor *janitor)
{
    if (fsync(fd) != 0)
        return false;

    int replaced = hold(path);
    bool committed = rename(temporary, path) == 0 && file_sync_folder_of(path);
    dispose(janitor, replaced);
    return committed;
}

/* ---- The janitor ---- */

struct chore {
    int fd;
    bool sync;
};

void janitor_init(struct janitor *janitor, struct heap *heap)
{
    *janitor = (struct janitor){.waiting.heap = heap, .taken.heap = heap};
    worker_init(&janitor->worker, "snug-close");
}

static void do_chore(struct chore chore)
{
    if (chore.sync)
        fsync(chore.fd);
    close(chore.fd);
}

/* Runs on the thread. */
static void do_taken(void *argument)
{
    const struct buffer *taken = argument;

    for (size_t i = 0; i < buffer_length(taken) / sizeof(struct chore); i++)
        do_chore(((const struct chore *)taken->data)[i]);
}

void janitor_poll(struct janitor *janitor)
{
    if (buffer_length(&janitor->taken) && worker_finished(&janitor->worker))
        buffer_free(&janitor->taken);
    if (!buffer_length(&janitor->taken) && buffer_length(&janitor->waiting)) {
        janitor->taken = janitor->waiting;
        janitor->waiting = (struct buffer){.heap = janitor->taken.heap};
        worker_post(&janitor->worker, do_taken, &janitor->taken);
    }
}

void janitor_free(struct janitor *janitor)
{
    for (janitor_poll(janitor); buffer_length(&janitor->taken); janitor_poll(janitor)) {
        worker_wait(&janitor->worker);
        buffer_free(&janitor->taken);
    }
    worker_stop(&janitor->worker);
}

static void post(struct janitor *janitor, struct chore chore)
{
    buffer_append(&janitor->waiting, &chore, sizeof chore);
    if (janitor->waiting.failed)
        do_chore(chore);
    janitor_poll(janitor);
}

void janitor_close(struct janitor *janitor, int fd)
{
    post(janitor, (struct chore){fd, false});
}

void janitor_sync_and_close(struct janitor *janitor, int fd)
{
    post(janitor, (struct chore){fd, true});
}

bool janitor_unlink(struct janitor *janitor, const char *path)
{
    int held = hold(path);
    bool unlinked = unlink(path) == 0;

    dispose(janitor, held);
    return unlinked;
}
