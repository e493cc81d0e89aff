#include "defrag/pagemap.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    LEAF_BYTES = 1 << PAGEMAP_LEAF_BITS
};

static uint8_t *map_leaf(void)
{
    void *leaf = mmap(NULL, LEAF_BYTES, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (leaf == MAP_FAILED)
        return NULL;
    madvise(leaf, LEAF_BYTES, MADV_NOHUGEPAGE);
    return leaf;
}

bool pagemap_set(struct pagemap *map, uintptr_t address, size_t bytes, uint8_t value)
{
    uintptr_t last = (address + bytes - 1) >> PAGEMAP_PAGE_BITS;

    for (uintptr_t page = address >> PAGEMAP_PAGE_BITS; page <= last; page++) {
        uint8_t **leaf = &map->leaves[page >> PAGEMAP_LEAF_BITS];

        if (!*leaf)
            *leaf = map_leaf();
        if (!*leaf)
            return false;
        (*leaf)[page % LEAF_BYTES] = value;
    }
    return true;
}

static size_t resident_bytes(uint8_t *leaf)
{
    unsigned char in_core[LEAF_BYTES >> PAGEMAP_PAGE_BITS];
    size_t page = (size_t)getpagesize();
    size_t bytes = 0;

    if (mincore(leaf, LEAF_BYTES, in_core) == 0)
        for (size_t i = 0; i < LEAF_BYTES / page; i++)
            bytes += (in_core[i] & 1) * page;
    return bytes;
}

size_t pagemap_clear(struct pagemap *map)
{
    size_t bytes = 0;

    for (size_t i = 0; i < sizeof map->leaves / sizeof *map->leaves; i++) {
        if (map->leaves[i]) {
            bytes += resident_bytes(map->leaves[i]);
            munmap(map->leaves[i], LEAF_BYTES);
            map->leaves[i] = NULL;
        }
    }
    return bytes;
}
