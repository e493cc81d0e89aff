#include "doctor/trace/links.h"

#include <errno.h>
#include <stdlib.h>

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

void links_drop_to(struct links *links, size_t count)
{
    int cause = errno;

    while (links->count > count)
        bpf_link__destroy(links->all[--links->count]);
    if (count == 0) {
        free(links->all);
        links->all = NULL;
    }
    errno = cause;
}
