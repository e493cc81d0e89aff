#include "core/store/list_rope.h"

#include "core/base/memory.h"
#include "core/store/list_chunk.h"

enum {
    /* An element that can share a chunk turns one link into two, of three bytes at most. */
    LINK_GROWTH = 5
};

static const struct piece nothing;

/* ---- Chunks in their places ---- */

struct run rope_run(const struct rope *rope, struct spine_place place)
{
    return chunk_run(*spine_slot(&rope->spine, place), spine_weight(&rope->spine, place));
}

/* `count` is what the chunk will have. */
static void apply(struct rope *rope, struct heap *heap, struct spine_place place,
                  const struct run_edit *edit, size_t count)
{
    run_fill(chunk_splice(heap, spine_slot(&rope->spine, place), edit), edit);
    spine_set_weight(&rope->spine, place, count);
}

static void replace(struct rope *rope, struct heap *heap, struct spine_place place, size_t index,
                    size_t count, const struct piece *piece)
{
    struct run run = rope_run(rope, place);
    struct run_edit edit = run_plan(run, index, count, piece);

    apply(rope, heap, place, &edit, run.count - count + piece->count);
}

static bool add_chunk(struct rope *rope, struct heap *heap, struct spine_place place,
                      const struct piece *piece)
{
    struct chunk *chunk = chunk_create(heap, piece);

    if (chunk)
        spine_insert(&rope->spine, heap, place, chunk, piece->count);
    return chunk != NULL;
}

static void drop_chunk(struct rope *rope, struct heap *heap, struct spine_place place)
{
    chunk_free(heap, *spine_slot(&rope->spine, place));
    spine_remove(&rope->spine, heap, place);
}

static struct spine_place place_after(struct spine_place place)
{
    return (struct spine_place){place.page, place.slot + 1};
}

static struct spine_place place_of(const struct rope *rope, size_t index)
{
    return spine_find(&rope->spine, &index);
}

static struct spine_place end_of(const struct rope *rope)
{
    size_t count = rope->spine.elements;

    return count ? place_after(place_of(rope, count - 1)) : (struct spine_place){0};
}

/* Gives the elements from `index` on a chunk of their own. */
static void split(struct rope *rope, struct heap *heap, struct spine_place place, size_t index)
{
    struct run run = rope_run(rope, place);
    struct piece rest = run_slice(run, index, run.count - index);
    struct chunk *chunk = must(chunk_create(heap, &rest));

    replace(rope, heap, place, index, rest.count, &nothing);
    spine_insert(&rope->spine, heap, place_after(place), chunk, rest.count);
}

/* Merges a chunk with its neighbour on one side, if both are small. */
static bool merge(struct rope *rope, struct heap *heap, struct spine_place place, enum list_way way)
{
    struct spine_place other = place;

    if (!spine_step(&rope->spine, &other, way))
        return false;

    struct run run = rope_run(rope, place);
    struct run other_run = rope_run(rope, other);
    if (run.length + other_run.length > ROPE_MERGE_LIMIT)
        return false;

    struct piece piece = run_slice(run, 0, run.count);
    replace(rope, heap, other, way == LIST_FORWARD ? 0 : other_run.count, 0, &piece);
    drop_chunk(rope, heap, place);
    return true;
}

/* For the chunk of element `index`, if there is one, after it has shrunk or met a new neighbour. */
static void mend(struct rope *rope, struct heap *heap, size_t index)
{
    while (index < rope->spine.elements) {
        struct spine_place place = place_of(rope, index);

        if (rope_run(rope, place).length > ROPE_MERGE_LIMIT ||
            !(merge(rope, heap, place, LIST_BACKWARD) || merge(rope, heap, place, LIST_FORWARD)))
            return;
    }
}

/* For the chunks on both sides of the seam before `index`. */
static void mend_seam(struct rope *rope, struct heap *heap, size_t index)
{
    if (index)
        mend(rope, heap, index - 1);
    mend(rope, heap, index);
}

/* ---- Changes ---- */

static bool insert(struct rope *rope, struct heap *heap, size_t index, const struct piece *element)
{
    if (!rope->spine.elements)
        return add_chunk(rope, heap, end_of(rope), element);

    size_t growth = element->inner.len + LINK_GROWTH;
    bool appending = index == rope->spine.elements;
    size_t inner = index - appending;
    struct spine_place place = spine_find(&rope->spine, &inner);
    if (chunk_has_room(rope_run(rope, place), growth)) {
        replace(rope, heap, place, inner + appending, 0, element);
        return true;
    }
    if (appending)
        return add_chunk(rope, heap, place_after(place), element);
    if (inner) {
        split(rope, heap, place, inner);

        bool inserted = insert(rope, heap, index, element);
        mend_seam(rope, heap, index);
        mend(rope, heap, index + 1);
        return inserted;
    }

    struct spine_place before = place;
    if (!spine_step(&rope->spine, &before, LIST_BACKWARD) ||
        !chunk_has_room(rope_run(rope, before), growth))
        return add_chunk(rope, heap, place, element);
    replace(rope, heap, before, spine_weight(&rope->spine, before), 0, element);
    return true;
}

static void erase(struct rope *rope, struct heap *heap, size_t index, size_t count)
{
    while (count) {
        size_t inner = index;
        struct spine_place place = spine_find(&rope->spine, &inner);
        size_t weight = spine_weight(&rope->spine, place);
        size_t taken = count < weight - inner ? count : weight - inner;

        if (taken == weight)
            drop_chunk(rope, heap, place);
        else
            replace(rope, heap, place, inner, taken, &nothing);
        count -= taken;
    }
    mend_seam(rope, heap, index);
}

static bool overwrite(struct rope *rope, struct heap *heap, size_t index,
                      const struct piece *element)
{
    size_t inner = index;
    struct spine_place place = spine_find(&rope->spine, &inner);
    struct run run = rope_run(rope, place);
    struct run_edit edit = run_plan(run, inner, 1, element);

    if (chunk_has_room(run, edit.added > edit.removed ? edit.added - edit.removed : 0)) {
        apply(rope, heap, place, &edit, run.count);
        if (edit.added < edit.removed)
            mend(rope, heap, index);
        return true;
    }
    if (!insert(rope, heap, index, element))
        return false;
    erase(rope, heap, index + 1, 1);
    return true;
}

static size_t purge_chunk(struct rope *rope, struct heap *heap, struct spine_place place,
                          const struct piece *unwanted, size_t limit, enum list_way way)
{
    struct run run = rope_run(rope, place);
    struct run_edit spare;
    size_t found = run_purge(run, unwanted, limit, way, &spare);

    if (found == run.count) {
        drop_chunk(rope, heap, place);
    } else if (found) {
        chunk_splice(heap, spine_slot(&rope->spine, place), &spare);
        spine_set_weight(&rope->spine, place, run.count - found);
    }
    return found;
}

static size_t purge(struct rope *rope, struct heap *heap, const struct piece *unwanted,
                    size_t limit, enum list_way way)
{
    size_t removed = 0;
    size_t passed = 0; /* elements known to stay, from the end where the search began */

    while (removed < limit && passed < rope->spine.elements) {
        size_t index = way == LIST_FORWARD ? passed : rope->spine.elements - passed - 1;
        size_t inner = index;
        struct spine_place place = spine_find(&rope->spine, &inner);
        size_t start = index - inner;
        size_t weight = spine_weight(&rope->spine, place);
        size_t found = purge_chunk(rope, heap, place, unwanted, limit - removed, way);

        /* A merge may have put passed elements in this chunk, and they were searched again. */
        passed = way == LIST_FORWARD ? start + weight - found : rope->spine.elements - start;
        removed += found;
        if (found)
            mend(rope, heap, start);
    }
    return removed;
}

/* ---- The whole. Its bytes are what the heap's own count gained meanwhile. ---- */

static struct rope *create_empty(struct heap *heap)
{
    struct rope *rope = must(heap_alloc(heap, sizeof *rope));

    *rope = (struct rope){0};
    return rope;
}

struct rope *rope_create(struct heap *heap, struct run run)
{
    size_t before = heap->movable_bytes;
    struct rope *rope = create_empty(heap);
    struct seam seam = run_seek(run, 0);

    /* A packed list may be longer than a chunk, and then it goes in element by element. */
    if (run.count && chunk_has_room(run, 0)) {
        struct piece all = run_slice(run, 0, run.count);

        spine_insert(&rope->spine, heap, end_of(rope), must(chunk_create(heap, &all)), run.count);
    }
    while (rope->spine.elements < run.count) {
        struct run_element next = run_step(run.data, &seam, LIST_FORWARD);

        if (!insert(rope, heap, rope->spine.elements,
                    &(struct piece){1, next.code, next.code, next.payload}))
            memory_exhausted();
    }
    rope->bytes = heap->movable_bytes - before;
    return rope;
}

void rope_free(struct rope *rope, struct heap *heap)
{
    spine_clear(&rope->spine, heap, chunk_free);
    heap_free(heap, rope, sizeof *rope);
}

struct rope *rope_copy(const struct rope *rope, struct heap *heap)
{
    size_t before = heap->movable_bytes;
    struct rope *copy = create_empty(heap);
    struct spine_place place = {0};

    while (copy->spine.elements < rope->spine.elements) {
        struct run run = rope_run(rope, place);
        struct piece all = run_slice(run, 0, run.count);

        if (!add_chunk(copy, heap, end_of(copy), &all)) {
            rope_free(copy, heap);
            return NULL;
        }
        spine_step(&rope->spine, &place, LIST_FORWARD);
    }
    copy->bytes = heap->movable_bytes - before;
    return copy;
}

bool rope_put(struct rope *rope, struct heap *heap, size_t index, size_t replaced,
              const struct piece *element)
{
    size_t before = heap->movable_bytes;
    bool done =
        replaced ? overwrite(rope, heap, index, element) : insert(rope, heap, index, element);

    rope->bytes += heap->movable_bytes - before;
    return done;
}

bool rope_extend(struct rope *rope, struct heap *heap, struct run run)
{
    size_t before = heap->movable_bytes;
    size_t seam = rope->spine.elements;
    struct piece all = run_slice(run, 0, run.count);
    bool done = add_chunk(rope, heap, end_of(rope), &all);

    mend_seam(rope, heap, seam);
    rope->bytes += heap->movable_bytes - before;
    return done;
}

void rope_erase(struct rope *rope, struct heap *heap, size_t index, size_t count)
{
    size_t before = heap->movable_bytes;

    erase(rope, heap, index, count);
    rope->bytes += heap->movable_bytes - before;
}

size_t rope_purge(struct rope *rope, struct heap *heap, const struct piece *unwanted, size_t limit,
                  enum list_way way)
{
    size_t before = heap->movable_bytes;
    size_t removed = purge(rope, heap, unwanted, limit, way);

    rope->bytes += heap->movable_bytes - before;
    return removed;
}
