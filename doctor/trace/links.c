#include "doctor/trace/links.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    AT_ONCE = 64
};

bool links_keep(struct links *links, struct bpf_link *link)
{
    if (!link)
        return false;

    struct bpf_link **all = reallocarray(links->all, links->count + 1, sizeof *all);
    if (!all) {
        bpf_link__destroy(link);
        errno = ENOMEM;
        return false;
    }
    links->all = all;
    links->all[links->count++] = link;
    return true;
}

static void *detach(void *link)
{
    bpf_link__destroy(link);
    return NULL;
}

/* To remove a uprobe the kernel waits for grace periods, a tenth of a second or more. Side by side,
 * the links share most of that wait. */
static void detach_together(struct bpf_link **links, size_t count)
{
    pthread_t threads[AT_ONCE];
    size_t started = 0;

    while (count)
        if (pthread_create(&threads[started], NULL, detach, links[--count]) == 0)
            started++;
        else
            detach(links[count]);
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
