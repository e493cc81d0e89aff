#include "core/request.h"

struct saved_request *request_save(struct heap *heap, const struct request *request)
{
    size_t size = sizeof(struct saved_request) + request->argc * sizeof *request->argv;

    for (size_t i = 0; i < request->argc; i++)
        size += request->argv[i].len;

    struct saved_request *saved = heap_alloc_pinned(heap, size);
    if (!saved)
        return NULL;
    *saved = (struct saved_request){{request->argc, saved->arguments, request->verb}, .size = size};

    char *text = (char *)&saved->arguments[request->argc];
    for (size_t i = 0; i < request->argc; i++) {
        saved->arguments[i] = (struct bytes){text, request->argv[i].len};
        text = mempcpy(text, request->argv[i].data, request->argv[i].len);
    }
    return saved;
}

void request_free(struct heap *heap, struct saved_request *saved)
{
    heap_free_pinned(heap, saved, saved->size);
}
