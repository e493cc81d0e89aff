/* The members of a map that are in one range of positions, in one allocation:
 *
 *     record | record | ... | tag | tag | ... [ | deadline | deadline | ... ]
 *
 * A record is a name and, if the map has values, a value, each an element (see element.h). A long
 * text is an *outsider*: it has an allocation of its own, and the element points to it. A tag is a
 * byte of the name's hash, so a search compares one name, or none. */
#pragma once

#include "core/store/map_part.h"

enum {
    /* A bucket above either limit is split. */
    BUCKET_COUNT_LIMIT = 32,
    BUCKET_SIZE_LIMIT = 1024,
    /* Up to here a text costs less inside, and leaves room in the bucket for a few more. */
    BUCKET_INSIDE_LIMIT = 255,
};

struct name_hash {
    uint32_t position;
    uint8_t tag;
};

struct record {
    char *at; /* NULL if there is none */
    size_t index;
};

struct name_hash bucket_hash(const struct store *store, struct atom name);

void bucket_prefetch(struct part bucket);
struct record bucket_find(const struct map *map, struct part bucket, struct atom name, uint8_t tag);
struct atom bucket_value(struct record record);
struct pair bucket_at(const struct map *map, struct part bucket, size_t index);
void bucket_each(const struct map *map, struct part bucket, pair_visitor *visit, void *context);

int64_t bucket_deadline(struct part bucket, size_t index);
int64_t bucket_first_deadline(struct part bucket);
/* A bucket has room for deadlines for as long as it holds one. */
void bucket_set_deadline(struct map *map, struct heap *heap, struct part *bucket, size_t index,
                         int64_t deadline);
/* Removes the members whose deadlines are before `now`. The bucket must have some deadline. */
void bucket_expire(struct map *map, struct heap *heap, struct part *bucket, int64_t now);

/* A new member comes last, and has no deadline. These two are false if memory ran out, and then
 * nothing has changed. */
bool bucket_add(struct map *map, struct heap *heap, struct part *bucket, const struct pair *pair,
                uint8_t tag);
bool bucket_assign(struct map *map, struct heap *heap, struct part *bucket, struct record record,
                   struct atom value);
void bucket_remove(struct map *map, struct heap *heap, struct part *bucket, struct record record);
void bucket_free(struct map *map, struct heap *heap, struct part bucket);
/* Gives a copied bucket outsiders of its own. False if memory ran out and some are missing. */
bool bucket_copy_outsiders(struct map *map, struct heap *heap, struct part bucket);

/* These free what they are given. A bucket whose members share one position cannot be split. */
bool bucket_split(struct map *map, struct store *store, struct part bucket, struct part halves[2]);
struct part bucket_join(struct map *map, struct heap *heap, const struct part halves[2]);

/* Shows the mover the bucket's outsiders, and returns what mover_visit() does. */
bool bucket_defrag(struct part bucket, struct mover *mover);
