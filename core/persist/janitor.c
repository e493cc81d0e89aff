#include "core/persist/janitor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

void janitor_init(struct janitor *janitor, struct heap *heap)
{
    *janitor = (struct janitor){.waiting.heap = heap, .taken.heap = heap};
    worker_init(&janitor->worker, "snug-close");
}

/* Runs on the thread. */
static void do_taken(void *argument)
{
    const struct buffer *taken = argument;

    for (size_t i = 0; i < buffer_length(taken) / sizeof(int); i++)
        close(((const int *)taken->data)[i]);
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

void janitor_close(struct janitor *janitor, int fd)
{
    buffer_append(&janitor->waiting, &fd, sizeof fd);
    if (janitor->waiting.failed)
        close(fd);
    janitor_poll(janitor);
}

/* While a descriptor holds the file, taking its name away frees nothing. */
static int hold(const char *path)
{
    return open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

/* Keeps errno. */
static void let_go(struct janitor *janitor, int held)
{
    int cause = errno;

    if (held >= 0)
        janitor_close(janitor, held);
    errno = cause;
}

bool janitor_unlink(struct janitor *janitor, const char *path)
{
    int held = hold(path);
    bool unlinked = unlink(path) == 0;

    let_go(janitor, held);
    return unlinked;
}

bool janitor_rename(struct janitor *janitor, const char *from, const char *to)
{
    int held = hold(to);
    bool renamed = rename(from, to) == 0;

    let_go(janitor, held);
    return renamed;
}
