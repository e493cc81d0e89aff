#include "defrag/classes.h"

#include "defrag/ctl.h"

static size_t block_bytes(size_t size, size_t page)
{
    size_t bytes = page;

    while (bytes % size)
        bytes += page;
    return bytes;
}

static bool read_class(struct size_class *class, unsigned index, size_t page)
{
    uint32_t regions;
    uint32_t shards;

    if (!ctl_get(&class->size, "arenas.bin.%u.size", index) ||
        !ctl_get(&class->slab_bytes, "arenas.bin.%u.slab_size", index) ||
        !ctl_get(&regions, "arenas.bin.%u.nregs", index) ||
        !ctl_get(&shards, "arenas.bin.%u.nshards", index) || class->size > CLASS_SIZE_LIMIT)
        return false;
    class->regions = regions;
    class->block_bytes = block_bytes(class->size, page);
    class->packable = regions > 1 && shards == 1 && class->size % CLASS_QUANTUM == 0 &&
                      class->slab_bytes % class->block_bytes == 0;
    return true;
}

bool classes_read(struct classes *classes)
{
    if (!ctl_get(&classes->page, "arenas.page") || !ctl_get(&classes->count, "arenas.nbins") ||
        classes->count > CLASS_COUNT_LIMIT)
        return false;

    size_t quanta = 1;
    for (unsigned i = 0; i < classes->count; i++) {
        if (!read_class(&classes->list[i], i, classes->page))
            return false;
        classes->largest = classes->list[i].size;
        while (quanta * CLASS_QUANTUM <= classes->largest)
            classes->by_quanta[quanta++] = (uint8_t)i;
    }
    classes->by_quanta[0] = classes->by_quanta[1];
    return true;
}

/* Two page boundaries that are both a whole number of regions from `region` lie a multiple of
 * lcm(page, size) apart, which is one block. So the nearest one below is the base. */
uintptr_t classes_block_base(const struct classes *classes, unsigned index, uintptr_t region)
{
    uint32_t size = (uint32_t)classes->list[index].size;
    uint32_t offset = (uint32_t)(region & (classes->page - 1));

    while (offset % size)
        offset += (uint32_t)classes->page;
    return region - offset;
}
