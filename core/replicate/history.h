/* The replication stream: what it is called, how far it has come, and its latest bytes.
 *
 * Two servers with the same id and offset hold the same data. The bytes are kept once, in blocks,
 * and serve both as the backlog and as every replica's output: a reader is just an offset. Offsets
 * count the bytes before a place, so they are one less than those in PSYNC. */
#pragma once

#include <stdint.h>

#include "core/base/buffer.h"

enum {
    HISTORY_ID_LENGTH = 40,
    HISTORY_BLOCK = 64 * 1024,
};

struct history {
    char id[HISTORY_ID_LENGTH + 1];
    /* What it was called up to `former_end`, before a promotion. That is -1 if there was none. */
    char former_id[HISTORY_ID_LENGTH + 1];
    int64_t former_end;

    bool active;   /* if not, the data may have changed without the offset */
    int64_t start; /* of the first block */
    int64_t end;
    struct buffer blocks; /* pointers to them */
};

void history_init(struct history *history, struct heap *heap);

/* Drops the bytes, and goes on from `offset` of the stream `id`. */
void history_adopt(struct history *history, const char *id, int64_t offset);
/* Drops the bytes and takes a new id, so that nobody can continue from before. */
void history_forget(struct history *history);
/* Goes on under another id, or a new one if that is NULL. */
void history_rename(struct history *history, const char *id);

/* Whether it has all that follows `offset` in the stream `id`. */
bool history_continues(const struct history *history, struct bytes id, int64_t offset);

/* False if memory ran out, and then it must be forgotten. */
bool history_append(struct history *history, struct bytes bytes);
/* From `offset` to the end of its block. */
struct bytes history_read(const struct history *history, int64_t offset);
/* Frees the blocks that lie wholly before `offset`. */
void history_trim(struct history *history, int64_t offset);

/* The memory that it takes, and how much of that history_trim() would free. */
size_t history_bytes(const struct history *history);
size_t history_bytes_before(const struct history *history, int64_t offset);

/* Whether an offset from outside leaves room to go on. */
static inline bool offset_is_sane(int64_t offset)
{
    return offset >= 0 && offset < INT64_MAX / 2;
}
