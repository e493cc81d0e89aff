#include "doctor/trace/links.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    AT_ONCE = 64
};

static bool keep(struct links *links, struct bpf_link *link, bool usdt)
{
    if (!link)
        return false;

    struct attachment *all = reallocarray(links->all, links->count + 1, sizeof *all);
    if (!all) {
        bpf_link__destroy(link);
        errno = ENOMEM;
        return false;
    }
    links->all = all;
    links->all[links->count++] = (struct attachment){link, usdt};
    return true;
}

bool links_keep(struct links *links, struct bpf_link *link)
{
    return keep(links, link, false);
}

bool links_keep_usdt(struct links *links, struct bpf_link *link)
{
    return keep(links, link, true);
}

static void *detach(void *link)
{
    bpf_link__destroy(link);
    return NULL;
}

/* To remove a uprobe the kernel waits for grace periods, a tenth of a second or more. Side by side,
 * the links share most of that wait. Those of USDT probes stay on this thread, since libbpf keeps
 * their numbers in one list, without a lock. */
static void detach_together(const struct attachment *all, size_t count)
{
    pthread_t threads[AT_ONCE];
    bool handed_over[AT_ONCE];
    size_t started = 0;

    for (size_t i = 0; i < count; i++) {
        handed_over[i] =
            !all[i].usdt && pthread_create(&threads[started], NULL, detach, all[i].link) == 0;
        started += handed_over[i];
    }
    for (size_t i = 0; i < count; i++)
        if (!handed_over[i])
            detach(all[i].link);
    while (started)
        pthread_join(threads[--started], NULL);
}

void links_drop_to(struct links *links, size_t count)
{
    int cause = errno;

    while (links->count > count) {
        size_t batch = MIN(links->count - count, AT_ONCE);

        links->count -= batch;
        detach_together(links->all + links->count, batch);
    }
    if (count == 0) {
        free(links->all);
        links->all = NULL;
    }
    errno = cause;
}
