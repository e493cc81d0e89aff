#include "doctor/collect/heapmap.h"

#include <stdio.h>
#include <string.h>

static const redisReply *field(const redisReply *map, const char *name, int type)
{
    for (size_t i = 0; map->type == REDIS_REPLY_ARRAY && i + 1 < map->elements; i += 2)
        if (map->element[i]->type == REDIS_REPLY_STRING && strcmp(map->element[i]->str, name) == 0)
            return map->element[i + 1]->type == type ? map->element[i + 1] : NULL;
    return NULL;
}

bool heapmap_collect(struct link *link, size_t cells, struct heapmap *map, struct error *error)
{
    char wanted[24];

    snprintf(wanted, sizeof wanted, "%zu", cells < 1 ? 1 : cells);

    const redisReply *reply = link_ask(link, error, "MEMORY", "HEAPMAP", wanted);
    if (!reply)
        return false;

    const redisReply *age = field(reply, "age-ms", REDIS_REPLY_INTEGER);
    const redisReply *span = field(reply, "cell-bytes", REDIS_REPLY_INTEGER);
    const redisReply *slabs = field(reply, "slabs", REDIS_REPLY_ARRAY);
    const redisReply *live = field(reply, "live", REDIS_REPLY_ARRAY);
    if (!age || !span || !slabs || !live || slabs->elements != live->elements ||
        slabs->elements > HEAPMAP_CELLS)
        return error_set(error, "the reply to MEMORY HEAPMAP is not a heap map");

    map->ready = age->integer >= 0;
    map->age = (double)age->integer / 1000;
    map->cell_bytes = (double)span->integer;
    map->slab_bytes = map->live_bytes = 0;
    map->count = slabs->elements;
    for (size_t i = 0; i < map->count; i++) {
        map->cells[i] = (struct heapmap_cell){(double)slabs->element[i]->integer,
                                              (double)live->element[i]->integer};
        map->slab_bytes += map->cells[i].slabs;
        map->live_bytes += map->cells[i].live;
    }
    return true;
}
