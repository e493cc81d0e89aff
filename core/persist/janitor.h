/* Closing the last descriptor of a deleted file frees its blocks, which can take seconds. The
 * janitor does that on a thread of its own. */
#pragma once

#include "core/base/buffer.h"
#include "defrag/worker.h"

struct janitor {
    struct worker worker;
    struct buffer waiting; /* descriptors */
    struct buffer taken;   /* by the thread */
};

void janitor_init(struct janitor *janitor, struct heap *heap);
/* Waits for what is pending. */
void janitor_free(struct janitor *janitor);
/* Gives the thread what has been waiting. The server does this at each tick. */
void janitor_poll(struct janitor *janitor);

/* Takes over the descriptor. */
void janitor_close(struct janitor *janitor, int fd);

/* As unlink() and rename(): only the freeing is put off. False, with errno set, on failure. */
bool janitor_unlink(struct janitor *janitor, const char *path);
bool janitor_rename(struct janitor *janitor, const char *from, const char *to);
