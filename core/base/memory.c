#include "core/base/memory.h"

#include <stdio.h>
#include <stdlib.h>

void memory_exhausted(void)
{
    fputs("snug-server: out of memory\n", stderr);
    abort();
}

void *memory_zeroed(struct heap *heap, size_t size)
{
    return memset(must(heap_alloc_pinned(heap, size)), 0, size);
}

struct bytes memory_copy(struct heap *heap, struct bytes bytes)
{
    char *copy = must(heap_alloc_pinned(heap, bytes.len + 1));

    *(char *)mempcpy(copy, bytes.data, bytes.len) = '\0';
    return (struct bytes){copy, bytes.len};
}

void memory_free_copy(struct heap *heap, struct bytes copy)
{
    heap_free_pinned(heap, (char *)copy.data, copy.len + 1);
}
