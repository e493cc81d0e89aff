/* List values: one run of elements (list_run.h) packed into the key's entry, or beyond
 * list-max-listpack-size a rope (list_rope.h). A rope is packed again at half of that limit.
 *
 * Indexes count from 0 at the head, and must be in range. A list that loses its last element stays,
 * empty, for the caller to delete. */
#pragma once

#include "core/store/keyspace.h"
#include "core/store/list_rope.h"

extern const struct kind_ops list_packed_ops;
extern const struct kind_ops list_large_ops;

/* 0 if `entry` is NULL. */
size_t list_length(const struct entry *entry);

/* ---- Changes. `value` must not point into the list. ---- */

/* These are false if memory ran out, and then the elements are as they were. Inserting creates an
 * absent key, and its `index` may be the length. */
bool list_insert(struct key *key, size_t index, struct bytes value);
bool list_replace(struct key *key, size_t index, struct bytes value);

/* For a list in the making: appends to a run of `count` elements, which starts as RUN_EMPTY. False,
 * with nothing added, if the key could not hold that packed or, once it has a list, as one chunk.
 */
bool list_gather(const struct key *key, struct buffer *run, size_t count, struct bytes value);
/* Appends such a run, and makes the list large. False if memory ran out. */
bool list_extend(struct key *key, struct run run);

void list_erase(struct key *key, size_t index, size_t count);
/* Removes the first `limit` elements equal to `value` that are met going `way`. Says how many. */
size_t list_purge(struct key *key, struct bytes value, size_t limit, enum list_way way);

/* ---- Reading. A reader is valid until the key changes, and must not run off the list. ---- */

struct list_reader {
    const struct rope *rope; /* NULL if the list is packed */
    struct spine_place place;
    const char *run;
    struct seam seam;
    size_t left; /* in this run */
    enum list_way way;
};

/* Element `index` is the first that it will read. */
struct list_reader list_read_from(const struct entry *entry, size_t index, enum list_way way);

/* Passes over `limit` elements at most, and stops after one that equals `value`. Returns how many
 * came before that one, or `limit` if there was none. */
size_t list_search(struct list_reader *reader, struct bytes value, size_t limit);

void list_enter_next_run(struct list_reader *reader);

/* An integer is spelled out in `room`. */
static inline struct bytes list_next(struct list_reader *reader,
                                     char room[static INTEGER_TEXT_SIZE])
{
    if (!reader->left)
        list_enter_next_run(reader);
    reader->left--;
    return run_element_text(run_step(reader->run, &reader->seam, reader->way), room);
}
