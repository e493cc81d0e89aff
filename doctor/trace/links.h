/* The places where BPF programs are attached. They stay so until their links are dropped. */
#pragma once

#include <bpf/libbpf.h>

/* Starts zeroed. */
struct links {
    struct attachment {
        struct bpf_link *link;
        bool usdt;
    } * all;
    size_t count;
};

/* Takes what one of libbpf's attach functions returned. False, with errno set, if that failed. */
bool links_keep(struct links *links, struct bpf_link *link);
bool links_keep_usdt(struct links *links, struct bpf_link *link);

/* Detaches all but the first `count`. Keeps errno. */
void links_drop_to(struct links *links, size_t count);
