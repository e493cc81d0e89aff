#include "defrag/census.h"

#include <jemalloc/jemalloc.h>

enum {
    QUERY_DEPTH = sizeof((struct census *)0)->query / sizeof(size_t)
};

/* The answer to a batch_query, as laid out by jemalloc. */
struct utilization {
    size_t free_regions;
    size_t regions;
    size_t bytes;
};

/* The answer to a plain query. */
struct bin_utilization {
    void *current_slab;
    struct utilization slab;
    size_t free_regions;
    size_t regions;
};

static bool ask(const struct census *census, const void **objects, size_t count,
                struct utilization *answers)
{
    size_t length = count * sizeof *answers;

    return mallctlbymib(census->query, QUERY_DEPTH, answers, &length, objects,
                        count * sizeof *objects) == 0;
}

/* The call is experimental, so it is tried on an object whose slab we know. */
static bool answers_sensibly(const struct census *census)
{
    const struct classes *classes = census->classes;
    const struct size_class *class = &classes->list[classes_index(classes, CLASS_QUANTUM)];
    struct utilization answer;
    void *probe = mallocx(class->size, 0);

    if (!probe)
        return false;
    bool sensible = ask(census, (const void **)&probe, 1, &answer) &&
                    answer.regions == class->regions && answer.bytes == class->slab_bytes &&
                    answer.free_regions < answer.regions;
    dallocx(probe, 0);
    return sensible;
}

bool census_open(struct census *census, const struct classes *classes)
{
    size_t depth = QUERY_DEPTH;

    census->classes = classes;
    return mallctlnametomib("experimental.utilization.batch_query", census->query, &depth) == 0 &&
           mallctlnametomib("experimental.utilization.query", census->query_bin, &depth) == 0 &&
           answers_sensibly(census);
}

static struct slab describe(const struct classes *classes, const void *object,
                            const struct utilization *answer)
{
    if (answer->regions > 1) {
        unsigned class =
            classes_index(classes, (uint32_t)answer->bytes / (uint32_t)answer->regions);

        if (classes->list[class].packable && classes->list[class].slab_bytes == answer->bytes)
            return (struct slab){
                .base = classes_block_base(classes, class, (uintptr_t)object),
                .bytes = classes->list[class].block_bytes,
                .holes = answer->free_regions,
                .class = class,
            };
    }
    return census_lone(object);
}

void census_query(const struct census *census, const void **objects, size_t count,
                  struct slab *slabs)
{
    struct utilization answers[CENSUS_BATCH];
    bool answered = ask(census, objects, count, answers);

    for (size_t i = 0; i < count; i++)
        slabs[i] =
            answered ? describe(census->classes, objects[i], &answers[i]) : census_lone(objects[i]);
}

struct slab census_query_latest(const struct census *census, unsigned class, const void *object)
{
    const struct classes *classes = census->classes;
    struct bin_utilization answer = {0};
    size_t length = sizeof answer;

    mallctlbymib(census->query_bin, QUERY_DEPTH, &answer, &length, &object, sizeof object);
    if ((uintptr_t)object - (uintptr_t)answer.current_slab < answer.slab.bytes)
        return (struct slab){(uintptr_t)answer.current_slab, answer.slab.bytes,
                             answer.slab.free_regions, class};

    /* A flush on another thread has put an older slab first, so this one is on offer no more. */
    return (struct slab){classes_block_base(classes, class, (uintptr_t)object),
                         classes->list[class].block_bytes, 0, class};
}

void census_mark(struct census *census, const struct slab *slab, enum fate fate)
{
    if (!pagemap_set(&census->fates, slab->base, slab->bytes, (uint8_t)fate))
        census->incomplete = true;
}

size_t census_clear(struct census *census)
{
    census->incomplete = false;
    return pagemap_clear(&census->fates);
}
