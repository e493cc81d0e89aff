/* Reads the four forms in which Redis keeps a small collection in one string, and checks every
 * byte of them as it goes. */
#pragma once

#include "core/store/atom.h"

enum container_format {
    CONTAINER_NONE,
    CONTAINER_ZIPMAP,
    CONTAINER_ZIPLIST,
    CONTAINER_INTSET,
    CONTAINER_LISTPACK,
};

struct container {
    enum container_format format;
    size_t count; /* of elements; a zipmap's names and values count apart */
    size_t done;
    const char *next;
    const char *end;  /* before any closing byte */
    size_t width;     /* of an intset's integers */
    int64_t previous; /* the last integer of an intset, or size of an entry of a ziplist */
};

/* All three are false if it is damaged. Atoms point into `bytes`. */
bool container_open(struct container *container, enum container_format format, struct bytes bytes);
bool container_next(struct container *container, struct atom *atom);
/* After `count` elements. */
bool container_is_spent(const struct container *container);
