#include "core/store/list.h"

#include "core/store/digest.h"
#include "core/store/list_chunk.h"
#include "core/store/packed.h"

enum {
    /* What list-max-listpack-size means at -1. Each step down to -5 doubles it. */
    SMALLEST_PACKED_LIMIT = 4096,
    LAST_PACKED_STEP = -5,
    /* Where the option limits the count, this still limits the bytes. */
    COUNTED_PACKED_LIMIT = 8192,
};

_Static_assert(ROPE_MERGE_LIMIT > COUNTED_PACKED_LIMIT / 2,
               "with the usual limits, a rope that is small enough to be packed is one chunk");

static bool is_large(const struct entry *entry)
{
    return entry && entry->kind == KIND_LIST_LARGE;
}

static struct run packed_run(const struct entry *entry)
{
    if (!entry)
        return RUN_EMPTY;

    struct packed packed = packed_of(entry);
    return (struct run){packed.run.data, packed.run.len, packed.count};
}

size_t list_length(const struct entry *entry)
{
    if (is_large(entry))
        return ((const struct rope *)value_root(entry))->spine.elements;
    return packed_run(entry).count;
}

/* ---- Changes ---- */

static bool may_pack(const struct key *key, size_t length, size_t count)
{
    int64_t limit = key_store(key)->limits.list_max_listpack_size;

    if (limit >= 0)
        return count <= (size_t)(limit ? limit : 1) && length <= COUNTED_PACKED_LIMIT;
    if (limit < LAST_PACKED_STEP)
        limit = LAST_PACKED_STEP;
    return length <= (size_t)SMALLEST_PACKED_LIMIT << (-limit - 1);
}

/* `count` is what the list will have. */
static char *splice_packed(struct key *key, const struct run_edit *edit, size_t count)
{
    return packed_splice(key, KIND_LIST_PACKED, edit->offset, edit->removed, edit->added, count);
}

static void pack_if_small(struct key *key, struct rope *rope)
{
    struct run run = rope->spine.elements ? rope_run(rope, (struct spine_place){0}) : RUN_EMPTY;

    if (run.count != rope->spine.elements || !may_pack(key, 2 * run.length, 2 * run.count))
        return;

    char *body = key_resize(key, KIND_LIST_PACKED, varint_size(run.count) + run.length);
    memcpy(varint_write(body, run.count), run.data, run.length);
    rope_free(rope, key_store(key)->heap);
}

static void adopt(struct key *key, struct rope *rope)
{
    key_put(key, KIND_LIST_LARGE, sizeof rope, key_deadline(key));
    value_set_root(key->entry, rope);
}

static bool put_packed(struct key *key, size_t index, size_t replaced, const struct piece *element)
{
    struct heap *heap = key_store(key)->heap;
    struct run run = packed_run(key->entry);
    struct run_edit edit = run_plan(run, index, replaced, element);
    size_t count = run.count - replaced + 1;

    if (may_pack(key, run.length - edit.removed + edit.added, count)) {
        run_fill(splice_packed(key, &edit, count), &edit);
        return true;
    }

    struct rope *rope = rope_create(heap, run);
    if (!rope_put(rope, heap, index, replaced, element)) {
        rope_free(rope, heap);
        return false;
    }
    adopt(key, rope);
    return true;
}

static bool put(struct key *key, size_t index, size_t replaced, struct bytes value)
{
    char room[sizeof(int64_t)];
    struct piece element = piece_of(value, room);

    if (!is_large(key->entry))
        return put_packed(key, index, replaced, &element);
    return rope_put(value_root(key->entry), key_store(key)->heap, index, replaced, &element);
}

bool list_insert(struct key *key, size_t index, struct bytes value)
{
    return put(key, index, 0, value);
}

bool list_gather(const struct key *key, struct buffer *run, size_t count, struct bytes value)
{
    char room[sizeof(int64_t)];
    struct piece element = piece_of(value, room);
    struct bytes present = buffer_bytes(run);
    struct run gathered = {present.data, present.len, count};
    struct run_edit edit = run_plan(gathered, count, 0, &element);

    if (key->entry ? !chunk_has_room(gathered, edit.added)
                   : !may_pack(key, edit.offset + edit.added, count + 1))
        return false;
    if (buffer_reserve(run, edit.added)) {
        run_fill(run->data + run->start + edit.offset, &edit);
        run->end = run->start + edit.offset + edit.added;
    }
    return true;
}

bool list_extend(struct key *key, struct run run)
{
    struct heap *heap = key_store(key)->heap;

    if (!is_large(key->entry))
        adopt(key, rope_create(heap, packed_run(key->entry)));
    return rope_extend(value_root(key->entry), heap, run);
}

bool list_replace(struct key *key, size_t index, struct bytes value)
{
    if (!put(key, index, 1, value))
        return false;
    if (is_large(key->entry))
        pack_if_small(key, value_root(key->entry));
    return true;
}

void list_erase(struct key *key, size_t index, size_t count)
{
    if (is_large(key->entry)) {
        struct rope *rope = value_root(key->entry);

        rope_erase(rope, key_store(key)->heap, index, count);
        pack_if_small(key, rope);
        return;
    }

    const struct piece nothing = {0};
    struct run run = packed_run(key->entry);
    struct run_edit edit = run_plan(run, index, count, &nothing);
    run_fill(splice_packed(key, &edit, run.count - count), &edit);
}

size_t list_purge(struct key *key, struct bytes value, size_t limit, enum list_way way)
{
    char room[sizeof(int64_t)];
    struct piece unwanted = piece_of(value, room);

    if (is_large(key->entry)) {
        struct rope *rope = value_root(key->entry);
        size_t removed = rope_purge(rope, key_store(key)->heap, &unwanted, limit, way);

        pack_if_small(key, rope);
        return removed;
    }

    struct run run = packed_run(key->entry);
    struct run_edit spare;
    size_t removed = run_purge(run, &unwanted, limit, way, &spare);
    if (removed)
        splice_packed(key, &spare, run.count - removed);
    return removed;
}

/* ---- Reading ---- */

static void enter_run(struct list_reader *reader, struct run run, size_t index)
{
    bool forward = reader->way == LIST_FORWARD;

    reader->run = run.data;
    reader->seam = run_seek(run, forward ? index : index + 1);
    reader->left = forward ? run.count - index : index + 1;
}

struct list_reader list_read_from(const struct entry *entry, size_t index, enum list_way way)
{
    struct list_reader reader = {.rope = is_large(entry) ? value_root(entry) : NULL, .way = way};

    if (reader.rope)
        reader.place = spine_find(&reader.rope->spine, &index);
    enter_run(&reader, reader.rope ? rope_run(reader.rope, reader.place) : packed_run(entry),
              index);
    return reader;
}

void list_enter_next_run(struct list_reader *reader)
{
    spine_step(&reader->rope->spine, &reader->place, reader->way);

    struct run run = rope_run(reader->rope, reader->place);
    enter_run(reader, run, reader->way == LIST_FORWARD ? 0 : run.count - 1);
}

size_t list_search(struct list_reader *reader, struct bytes value, size_t limit)
{
    char room[sizeof(int64_t)];
    struct piece wanted = piece_of(value, room);
    size_t passed = 0;

    for (; passed < limit; passed++) {
        if (!reader->left)
            list_enter_next_run(reader);
        reader->left--;
        if (run_element_is(run_step(reader->run, &reader->seam, reader->way), &wanted))
            break;
    }
    return passed;
}

/* ---- The kinds ---- */

static const char *encoding(const struct entry *entry)
{
    return is_large(entry) ? "quicklist" : "listpack";
}

static void each(const struct entry *entry, void (*visit)(void *context, struct bytes member),
                 void *context)
{
    struct list_reader reader = list_read_from(entry, 0, LIST_FORWARD);
    char room[INTEGER_TEXT_SIZE];

    for (size_t left = list_length(entry); left; left--)
        visit(context, list_next(&reader, room));
}

static void digest_element(void *digest, struct bytes element)
{
    digest_append(digest, element);
}

static void digest_list(const struct entry *entry, struct digest *digest)
{
    each(entry, digest_element, digest);
}

static size_t large_bytes(const struct store *store, const struct entry *entry)
{
    (void)store;
    return ((const struct rope *)value_root(entry))->bytes;
}

static void release_large(struct store *store, struct entry *entry)
{
    rope_free(value_root(entry), store->heap);
}

static void *copy_large(struct store *store, const struct entry *entry)
{
    return rope_copy(value_root(entry), store->heap);
}

static bool defrag_large(void *root, uint64_t *cursor, struct mover *mover)
{
    return spine_defrag(&((struct rope *)root)->spine, cursor, mover);
}

const struct kind_ops list_packed_ops = {
    .type = TYPE_LIST,
    .encoding = encoding,
    .length = list_length,
    .digest = digest_list,
    .each = each,
};

const struct kind_ops list_large_ops = {
    .type = TYPE_LIST,
    .encoding = encoding,
    .length = list_length,
    .digest = digest_list,
    .each = each,
    .bytes = large_bytes,
    .release = release_large,
    .copy = copy_large,
    .defrag = defrag_large,
};
