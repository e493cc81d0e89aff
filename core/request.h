/* A command with its arguments. */
#pragma once

#include <sys/queue.h>

#include "core/base/bytes.h"
#include "defrag/heap.h"

struct request {
    size_t argc; /* at least 1 */
    const struct bytes *argv;
    struct verb *verb; /* from registry_resolve() */
};

/* A copy that outlasts the client's input, in one pinned allocation. */
struct saved_request {
    struct request request;
    size_t size;
    STAILQ_ENTRY(saved_request) link; /* for its owner */
    struct bytes arguments[];
};

/* NULL if memory ran out. */
struct saved_request *request_save(struct heap *heap, const struct request *request);
void request_free(struct heap *heap, struct saved_request *saved);
