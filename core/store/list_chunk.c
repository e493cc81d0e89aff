#include "core/store/list_chunk.h"

#include "core/base/memory.h"

/* Chunks fill size classes whose slabs are seven pages. That spreads a slab's metadata thin, where
 * a chunk of 8 KB would be a slab by itself. */
enum {
    SHORT_LIMIT = 7168 - sizeof(struct chunk),
    LONG_LIMIT = 14336 - sizeof(struct chunk),
    /* With this many elements, a longer chunk would save little and be slow to search. */
    MANY = 128,
};

static size_t chunk_size(const struct chunk *chunk)
{
    return sizeof *chunk + chunk->front + chunk->length + chunk->back;
}

/* One that is over the limit never grows, so it has no use for slack. */
static size_t size_for(const struct heap *heap, size_t length)
{
    size_t size = sizeof(struct chunk) + length;

    return length > LONG_LIMIT ? size : heap_class_size(heap, size);
}

void chunk_free(struct heap *heap, void *chunk)
{
    heap_free(heap, chunk, chunk_size(chunk));
}

struct chunk *chunk_create(struct heap *heap, const struct piece *piece)
{
    struct run_edit edit = run_plan(RUN_EMPTY, 0, 0, piece);
    size_t size = size_for(heap, edit.added);
    struct chunk *chunk = heap_alloc(heap, size);

    if (chunk) {
        *chunk = (struct chunk){edit.added, 0, (uint32_t)(size - sizeof *chunk - edit.added)};
        run_fill(chunk->room, &edit);
    }
    return chunk;
}

static void move_bytes(char *to, const char *from, size_t length)
{
    if (to != from && length)
        memmove(to, from, length);
}

/* Where the run should start after an edit within `slack`: so that its longer part stays put, or
 * failing that with all the slack on the side of the edit. */
static size_t front_after(const struct chunk *chunk, const struct run_edit *edit, bool near_front,
                          size_t slack)
{
    if (near_front)
        return chunk->front + edit->removed >= edit->added
                   ? chunk->front + edit->removed - edit->added
                   : slack;
    return chunk->back + edit->removed >= edit->added ? chunk->front : 0;
}

char *chunk_splice(struct heap *heap, void **slot, const struct run_edit *edit)
{
    struct chunk *old = *slot;
    struct chunk *chunk = old;
    const char *head = old->room + old->front;
    const char *tail = head + edit->offset + edit->removed;
    size_t tail_length = old->length - edit->offset - edit->removed;
    size_t length = edit->offset + edit->added + tail_length;
    size_t size = chunk_size(old);
    bool near_front = edit->offset < tail_length;

    /* The sixteenth keeps a chunk at the edge of a class from moving back and forth. */
    if (sizeof *old + length > size ||
        (length < old->length && size_for(heap, length + length / 16) < size)) {
        size = size_for(heap, length);
        chunk = must(heap_alloc(heap, size));
    }

    size_t slack = size - sizeof *old - length;
    size_t front = chunk == old ? front_after(old, edit, near_front, slack) : near_front * slack;
    char *gap = chunk->room + front + edit->offset;
    /* Whichever part is in the other's way goes first. */
    if (front > old->front) {
        move_bytes(gap + edit->added, tail, tail_length);
        move_bytes(chunk->room + front, head, edit->offset);
    } else {
        move_bytes(chunk->room + front, head, edit->offset);
        move_bytes(gap + edit->added, tail, tail_length);
    }
    if (chunk != old)
        chunk_free(heap, old);
    *chunk = (struct chunk){length, (uint32_t)front, (uint32_t)(slack - front)};
    *slot = chunk;
    return gap;
}

bool chunk_has_room(struct run run, size_t growth)
{
    bool stays_short = run.length <= SHORT_LIMIT && run.count >= MANY;

    return run.length + growth <= (stays_short ? SHORT_LIMIT : LONG_LIMIT);
}
