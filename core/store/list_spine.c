#include "core/store/list_spine.h"

#include "core/base/memory.h"

enum {
    ROW_ENTRY_SIZE = sizeof(void *) + sizeof(size_t),
    /* With its header, a full page is exactly a size class. */
    PAGE_LIMIT = 127,
    /* Neighbours merge well below the limit, so that they do not soon split again. */
    PAGES_MERGE = PAGE_LIMIT / 2,
};

static size_t row_size(size_t capacity)
{
    return sizeof(struct spine_row) + capacity * ROW_ENTRY_SIZE;
}

static struct spine_row *row_create(struct heap *heap, size_t count)
{
    size_t size = heap_class_size(heap, row_size(count));
    struct spine_row *row = must(heap_alloc(heap, size));

    *row = (struct spine_row){.capacity = (size - sizeof *row) / ROW_ENTRY_SIZE};
    return row;
}

static void row_free(struct heap *heap, struct spine_row *row)
{
    heap_free(heap, row, row_size(row->capacity));
}

static void move_entries(struct spine_row *to, size_t at, const struct spine_row *from,
                         size_t first, size_t count)
{
    memmove(to->items + at, from->items + first, count * sizeof(void *));
    memmove(spine_weights(to) + at, spine_weights(from) + first, count * sizeof(size_t));
}

/* Replaces `removed` entries with `added` blank ones. Returns the row, which may have moved. */
static struct spine_row *row_splice(struct heap *heap, struct spine_row *row, size_t at,
                                    size_t removed, size_t added)
{
    size_t count = row->count - removed + added;
    struct spine_row *spliced = row;

    if (count > row->capacity || count < row->capacity / 2) {
        spliced = row_create(heap, count);
        move_entries(spliced, 0, row, 0, at);
    }
    move_entries(spliced, at + added, row, at + removed, count - at - added);
    spliced->count = count;
    if (spliced != row)
        row_free(heap, row);
    return spliced;
}

static struct spine_row *row_insert(struct heap *heap, struct spine_row *row, size_t at, void *item,
                                    size_t weight)
{
    row = row_splice(heap, row, at, 0, 1);
    row->items[at] = item;
    spine_weights(row)[at] = weight;
    return row;
}

/* `total` is the sum of the row's weights. */
static size_t row_find(const struct spine_row *row, size_t total, size_t *index)
{
    const size_t *weights = spine_weights(row);
    size_t wanted = *index;
    size_t start = 0;
    size_t at = 0;

    if (wanted < total / 2) {
        while (start + weights[at] <= wanted)
            start += weights[at++];
    } else {
        for (start = total, at = row->count; start > wanted;)
            start -= weights[--at];
    }
    *index = wanted - start;
    return at;
}

struct spine_place spine_find(const struct spine *spine, size_t *index)
{
    size_t page = row_find(spine->top, spine->elements, index);
    size_t slot = row_find(spine_page(spine, page), spine_weights(spine->top)[page], index);

    return (struct spine_place){page, slot};
}

bool spine_step(const struct spine *spine, struct spine_place *place, enum list_way way)
{
    if (way == LIST_FORWARD && place->slot + 1 < spine_page(spine, place->page)->count)
        place->slot++;
    else if (way == LIST_FORWARD && place->page + 1 < spine->top->count)
        *place = (struct spine_place){place->page + 1, 0};
    else if (way == LIST_BACKWARD && place->slot)
        place->slot--;
    else if (way == LIST_BACKWARD && place->page)
        place->slot = spine_page(spine, --place->page)->count - 1;
    else
        return false;
    return true;
}

void spine_set_weight(struct spine *spine, struct spine_place place, size_t weight)
{
    size_t *own = &spine_weights(spine_page(spine, place.page))[place.slot];
    size_t change = weight - *own; /* modular */

    *own = weight;
    spine_weights(spine->top)[place.page] += change;
    spine->elements += change;
}

static void split_page(struct spine *spine, struct heap *heap, size_t page)
{
    struct spine_row *left = spine_page(spine, page);
    size_t kept = left->count / 2;
    size_t moved = left->count - kept;
    struct spine_row *right = row_create(heap, moved);
    size_t weight = 0;

    move_entries(right, 0, left, kept, moved);
    right->count = moved;
    for (size_t i = 0; i < moved; i++)
        weight += spine_weights(right)[i];
    spine->top->items[page] = row_splice(heap, left, kept, moved, 0);
    spine_weights(spine->top)[page] -= weight;
    spine->top = row_insert(heap, spine->top, page + 1, right, weight);
    spine->walked += page < spine->walked;
}

void spine_insert(struct spine *spine, struct heap *heap, struct spine_place place, void *chunk,
                  size_t weight)
{
    if (!spine->top)
        spine->top = row_insert(heap, row_create(heap, 1), 0, row_create(heap, 1), 0);
    spine->top->items[place.page] =
        row_insert(heap, spine_page(spine, place.page), place.slot, chunk, 0);
    spine_set_weight(spine, place, weight);
    if (spine_page(spine, place.page)->count == PAGE_LIMIT)
        split_page(spine, heap, place.page);
}

static void drop_page(struct spine *spine, struct heap *heap, size_t page)
{
    row_free(heap, spine_page(spine, page));
    spine->top = row_splice(heap, spine->top, page, 1, 0);
    /* If it was the next to be walked, its chunks may now be in the page before. */
    spine->walked -= spine->walked && page <= spine->walked;
    if (!spine->top->count) {
        row_free(heap, spine->top);
        spine->top = NULL;
    }
}

/* Merges the next page into this one, if both are small. */
static void merge_pages(struct spine *spine, struct heap *heap, size_t page)
{
    if (page + 1 >= spine->top->count)
        return;

    struct spine_row *left = spine_page(spine, page);
    const struct spine_row *right = spine_page(spine, page + 1);
    size_t at = left->count;
    if (at + right->count > PAGES_MERGE)
        return;
    spine->top->items[page] = left = row_splice(heap, left, at, 0, right->count);
    move_entries(left, at, right, 0, right->count);
    spine_weights(spine->top)[page] += spine_weights(spine->top)[page + 1];
    drop_page(spine, heap, page + 1);
}

void spine_remove(struct spine *spine, struct heap *heap, struct spine_place place)
{
    struct spine_row *page = spine_page(spine, place.page);

    spine_set_weight(spine, place, 0);
    if (page->count == 1) {
        drop_page(spine, heap, place.page);
        return;
    }
    spine->top->items[place.page] = row_splice(heap, page, place.slot, 1, 0);
    merge_pages(spine, heap, place.page);
    if (place.page)
        merge_pages(spine, heap, place.page - 1);
}

void spine_clear(struct spine *spine, struct heap *heap,
                 void (*release)(struct heap *heap, void *chunk))
{
    if (!spine->top)
        return;
    for (size_t i = 0; i < spine->top->count; i++) {
        struct spine_row *page = spine_page(spine, i);

        for (size_t slot = 0; slot < page->count; slot++)
            release(heap, page->items[slot]);
        row_free(heap, page);
    }
    row_free(heap, spine->top);
    *spine = (struct spine){0};
}

static bool visit_page(struct spine *spine, size_t *walked, struct mover *mover)
{
    if (!*walked && !mover_visit(mover, &spine->top, 1))
        return true;
    if (spine->top && *walked < spine->top->count) {
        if (!mover_visit(mover, &spine->top->items[*walked], 1))
            return true;

        struct spine_row *page = spine_page(spine, *walked);
        if (!mover_visit(mover, page->items, page->count) || ++*walked < spine->top->count)
            return true;
    }
    /* A rename may hand this list the cursor of another, and then it must start afresh. */
    *walked = 0;
    return false;
}

bool spine_defrag(struct spine *spine, uint64_t *cursor, struct mover *mover)
{
    /* The list keeps a pass's place true as pages come and go. A chart must not disturb that. */
    if (mover->chart)
        return visit_page(spine, cursor, mover);
    if (!*cursor)
        spine->walked = 0;
    *cursor = 1;
    return visit_page(spine, &spine->walked, mover);
}
