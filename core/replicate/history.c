#include "core/replicate/history.h"

#include <stdlib.h>

#include "core/base/memory.h"

static size_t block_count(const struct history *history)
{
    return buffer_length(&history->blocks) / sizeof(char *);
}

static char *block_at(const struct history *history, size_t index)
{
    return ((char *const *)buffer_bytes(&history->blocks).data)[index];
}

static void free_first(struct history *history, size_t count)
{
    for (size_t i = 0; i < count; i++)
        heap_free_pinned(history->blocks.heap, block_at(history, i), HISTORY_BLOCK);
    buffer_consume(&history->blocks, count * sizeof(char *));
    history->start += (int64_t)(count * HISTORY_BLOCK);
}

static void set_id(struct history *history, const char *id)
{
    for (size_t i = 0; i < HISTORY_ID_LENGTH; i++)
        history->id[i] = (id ? id : "0123456789abcdef")[id ? i : arc4random_uniform(16)];
}

void history_init(struct history *history, struct heap *heap)
{
    *history = (struct history){.blocks.heap = heap};
    history_forget(history);
}

void history_adopt(struct history *history, const char *id, int64_t offset)
{
    free_first(history, block_count(history));
    buffer_free(&history->blocks);
    set_id(history, id);
    memset(history->former_id, '0', HISTORY_ID_LENGTH);
    history->former_end = -1;
    history->start = history->end = offset;
    history->active = true;
}

void history_forget(struct history *history)
{
    history_adopt(history, NULL, history->end);
    history->active = false;
}

void history_rename(struct history *history, const char *id)
{
    if (history->active) {
        memcpy(history->former_id, history->id, sizeof history->id);
        history->former_end = history->end;
    }
    set_id(history, id);
}

bool history_continues(const struct history *history, struct bytes id, int64_t offset)
{
    return history->active && offset >= history->start && offset <= history->end &&
           (bytes_is(id, history->id) ||
            (bytes_is(id, history->former_id) && offset <= history->former_end));
}

static void add_block(struct history *history, char *block)
{
    buffer_append(&history->blocks, &block, sizeof block);
    if (history->blocks.failed)
        memory_exhausted();
}

bool history_append(struct history *history, struct bytes bytes)
{
    while (bytes.len) {
        size_t held = (size_t)(history->end - history->start);
        size_t room = HISTORY_BLOCK - held % HISTORY_BLOCK;
        size_t length = bytes.len < room ? bytes.len : room;

        if (room == HISTORY_BLOCK) {
            char *block = heap_alloc_pinned(history->blocks.heap, HISTORY_BLOCK);

            if (!block)
                return false;
            add_block(history, block);
        }
        memcpy(block_at(history, held / HISTORY_BLOCK) + held % HISTORY_BLOCK, bytes.data, length);
        history->end += (int64_t)length;
        bytes = (struct bytes){bytes.data + length, bytes.len - length};
    }
    return true;
}

struct bytes history_read(const struct history *history, int64_t offset)
{
    size_t place = (size_t)(offset - history->start);
    size_t left = (size_t)(history->end - offset);
    size_t room = HISTORY_BLOCK - place % HISTORY_BLOCK;

    if (!left)
        return bytes_of("");
    return (struct bytes){block_at(history, place / HISTORY_BLOCK) + place % HISTORY_BLOCK,
                          left < room ? left : room};
}

size_t history_bytes(const struct history *history)
{
    return block_count(history) * HISTORY_BLOCK;
}

size_t history_bytes_before(const struct history *history, int64_t offset)
{
    return offset > history->start
               ? (size_t)(offset - history->start) / HISTORY_BLOCK * HISTORY_BLOCK
               : 0;
}

void history_trim(struct history *history, int64_t offset)
{
    free_first(history, history_bytes_before(history, offset) / HISTORY_BLOCK);
}
