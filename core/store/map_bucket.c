#include "core/store/map_bucket.h"

#include <assert.h>

#include "core/base/prefetch.h"

enum {
    MOST_RECORDS = BUCKET_COUNT_LIMIT + 1
};

/* The element that stands for an outsider. It poses as a long text, so element_skip() passes it,
 * but its length is one that would have been given in the short form. */
struct reference {
    uint8_t first;
    uint8_t rest;
    char *text;
    size_t len : 40;
} __attribute__((packed));

enum {
    REFERENCE_REST = sizeof(struct reference) - 2
};

static struct reference *reference_at(const char *at)
{
    struct reference *reference = (struct reference *)at;

    return reference->first == ELEMENT_LONG && reference->rest == REFERENCE_REST ? reference : NULL;
}

static inline struct atom read_atom(const char *at)
{
    const struct reference *reference = reference_at(at);

    return reference ? (struct atom){.text = reference->text, .len = reference->len}
                     : atom_read(at);
}

/* An atom that is ready to be written to a bucket. */
struct cell {
    struct element element;
    struct reference reference; /* instead, if it has a text */
    size_t size;
};

static char *copy_outsider(struct map *map, struct heap *heap, const char *text, size_t len)
{
    char *copy = heap_alloc(heap, len);

    if (!copy)
        return NULL;
    map->bytes += heap_class_size(heap, len);
    return memcpy(copy, text, len);
}

static bool make_cell(struct map *map, struct heap *heap, struct atom atom, struct cell *cell)
{
    if (!atom.text || atom.len <= BUCKET_INSIDE_LIMIT) {
        cell->element = atom_element(atom);
        cell->reference.text = NULL;
        cell->size = element_size(&cell->element);
        return true;
    }

    char *text = copy_outsider(map, heap, atom.text, atom.len);
    cell->reference =
        (struct reference){ELEMENT_LONG, REFERENCE_REST, text, atom.len & 0xffffffffff};
    cell->size = sizeof cell->reference;
    return text != NULL;
}

static char *write_cell(char *at, const struct cell *cell)
{
    return cell->reference.text ? mempcpy(at, &cell->reference, sizeof cell->reference)
                                : element_write(at, &cell->element);
}

static void free_outsider(struct map *map, struct heap *heap, const struct reference *reference)
{
    if (reference && reference->text) {
        map->bytes -= heap_class_size(heap, reference->len);
        heap_free(heap, reference->text, reference->len);
    }
}

static void free_outsiders(struct map *map, struct heap *heap, const char *at, const char *end)
{
    for (; at < end; at = element_skip(at))
        free_outsider(map, heap, reference_at(at));
}

/* ---- Reading ---- */

static size_t deadline_size(uint64_t slot)
{
    return slot & PART_IS_TIMED ? FIELD_DEADLINE_SIZE : 0;
}

static size_t records_size(struct part bucket)
{
    return part_size(bucket.slot) - bucket.count * (1 + deadline_size(bucket.slot));
}

static char *tags_of(struct part bucket)
{
    return part_data(bucket.slot) + records_size(bucket);
}

static char *deadline_at(struct part bucket, size_t index)
{
    return part_data(bucket.slot) + part_size(bucket.slot) -
           (bucket.count - index) * FIELD_DEADLINE_SIZE;
}

int64_t bucket_deadline(struct part bucket, size_t index)
{
    return bucket.slot & PART_IS_TIMED ? field_deadline_read(deadline_at(bucket, index))
                                       : NO_FIELD_DEADLINE;
}

int64_t bucket_first_deadline(struct part bucket)
{
    int64_t first = NO_FIELD_DEADLINE;

    for (size_t i = 0; bucket.slot & PART_IS_TIMED && i < bucket.count; i++)
        first = field_deadline_first(first, bucket_deadline(bucket, i));
    return first;
}

static inline char *skip_records(const struct map *map, const char *at, size_t count)
{
    for (count <<= map->has_values; count; count--)
        at = element_skip(at);
    return (char *)at;
}

/* Returns the next record. */
static inline const char *read_pair(const struct map *map, const char *at, struct pair *pair)
{
    *pair = (struct pair){.name = read_atom(at)};
    if (map->has_values) {
        at = element_skip(at);
        pair->value = read_atom(at);
    }
    return element_skip(at);
}

struct name_hash bucket_hash(const struct store *store, struct atom name)
{
    uint64_t hash =
        store_hash(store, name.text ? (struct bytes){name.text, name.len}
                                    : (struct bytes){(char *)&name.integer, sizeof name.integer});

    return (struct name_hash){(uint32_t)(hash >> 32), (uint8_t)hash};
}

void bucket_prefetch(struct part bucket)
{
    prefetch_bytes(part_data(bucket.slot), part_size(bucket.slot));
}

struct record bucket_find(const struct map *map, struct part bucket, struct atom name, uint8_t tag)
{
    if (!bucket.count)
        return (struct record){0};

    const char *tags = tags_of(bucket);
    const char *end = tags + bucket.count;
    struct record record = {part_data(bucket.slot), 0};
    for (const char *match = tags; (match = memchr(match, tag, (size_t)(end - match))); match++) {
        size_t index = (size_t)(match - tags);

        record = (struct record){skip_records(map, record.at, index - record.index), index};
        if (atom_equal(read_atom(record.at), name))
            return record;
    }
    return (struct record){0};
}

struct atom bucket_value(struct record record)
{
    return read_atom(element_skip(record.at));
}

struct pair bucket_at(const struct map *map, struct part bucket, size_t index)
{
    struct pair pair;

    read_pair(map, skip_records(map, part_data(bucket.slot), index), &pair);
    pair.deadline = bucket_deadline(bucket, index);
    return pair;
}

void bucket_each(const struct map *map, struct part bucket, pair_visitor *visit, void *context)
{
    const char *at = part_data(bucket.slot);
    struct pair pair;

    for (size_t i = 0; i < bucket.count; i++) {
        at = read_pair(map, at, &pair);
        pair.deadline = bucket_deadline(bucket, i);
        visit(context, &pair);
    }
}

/* ---- Changing ---- */

/* Gives up the room for deadlines if none is left. */
static void trim_deadlines(struct map *map, struct heap *heap, struct part *bucket)
{
    if (!(bucket->slot & PART_IS_TIMED))
        return;
    for (size_t i = 0; i < bucket->count; i++)
        if (bucket_deadline(*bucket, i))
            return;
    bucket->slot = part_resize(map, heap, bucket->slot & ~(uint64_t)PART_IS_TIMED,
                               records_size(*bucket) + bucket->count);
}

void bucket_set_deadline(struct map *map, struct heap *heap, struct part *bucket, size_t index,
                         int64_t deadline)
{
    if (bucket_deadline(*bucket, index) == deadline)
        return;
    if (!(bucket->slot & PART_IS_TIMED)) {
        size_t room = (size_t)bucket->count * FIELD_DEADLINE_SIZE;

        bucket->slot =
            part_resize(map, heap, bucket->slot | PART_IS_TIMED, part_size(bucket->slot) + room);
        memset(deadline_at(*bucket, 0), 0, room);
    }
    field_deadline_write(deadline_at(*bucket, index), deadline);
    if (!deadline)
        trim_deadlines(map, heap, bucket);
}

bool bucket_add(struct map *map, struct heap *heap, struct part *bucket, const struct pair *pair,
                uint8_t tag)
{
    struct cell name;
    struct cell value = {0};

    if (!make_cell(map, heap, pair->name, &name))
        return false;
    if (map->has_values && !make_cell(map, heap, pair->value, &value)) {
        free_outsider(map, heap, &name.reference);
        return false;
    }

    size_t offset = records_size(*bucket);
    size_t added = name.size + value.size;
    size_t width = deadline_size(bucket->slot);
    bucket->slot =
        part_resize(map, heap, bucket->slot, part_size(bucket->slot) + added + 1 + width);
    if (name.reference.text || value.reference.text)
        bucket->slot |= PART_HAS_OUTSIDERS;

    char *at = part_data(bucket->slot) + offset;
    if (width) {
        char *deadlines = at + bucket->count;
        size_t size = bucket->count * width;

        memmove(deadlines + added + 1, deadlines, size);
        field_deadline_write(deadlines + added + 1 + size, NO_FIELD_DEADLINE);
    }
    memmove(at + added, at, bucket->count);
    at[added + bucket->count++] = (char)tag;
    at = write_cell(at, &name);
    if (map->has_values)
        write_cell(at, &value);
    return true;
}

bool bucket_assign(struct map *map, struct heap *heap, struct part *bucket, struct record record,
                   struct atom value)
{
    const char *old = element_skip(record.at);
    size_t offset = (size_t)(old - part_data(bucket->slot));
    size_t removed = (size_t)(element_skip(old) - old);
    size_t tail = part_size(bucket->slot) - offset - removed;
    struct cell cell;

    if (!make_cell(map, heap, value, &cell))
        return false;
    free_outsider(map, heap, reference_at(old));
    if (cell.reference.text)
        bucket->slot |= PART_HAS_OUTSIDERS;
    if (cell.size > removed)
        bucket->slot = part_resize(map, heap, bucket->slot, offset + cell.size + tail);

    char *at = part_data(bucket->slot) + offset;
    if (cell.size != removed)
        memmove(at + cell.size, at + removed, tail);
    write_cell(at, &cell);
    if (cell.size < removed)
        bucket->slot = part_resize(map, heap, bucket->slot, offset + cell.size + tail);
    return true;
}

/* Moves the bytes from `start` up to `end` down to `to`, and returns where they now end. */
static char *close_up(char *to, const char *start, const char *end)
{
    return (char *)memmove(to, start, (size_t)(end - start)) + (end - start);
}

void bucket_remove(struct map *map, struct heap *heap, struct part *bucket, struct record record)
{
    const char *start = part_data(bucket->slot);
    const char *end = start + part_size(bucket->slot);
    const char *next = skip_records(map, record.at, 1);
    const char *tag = tags_of(*bucket) + record.index;
    const char *rest = tag + 1;

    free_outsiders(map, heap, record.at, next);

    char *at = close_up(record.at, next, tag);
    if (bucket->slot & PART_IS_TIMED) {
        const char *deadline = deadline_at(*bucket, record.index);

        at = close_up(at, rest, deadline);
        rest = deadline + FIELD_DEADLINE_SIZE;
    }
    bucket->count--;
    bucket->slot = part_resize(map, heap, bucket->slot, (size_t)(close_up(at, rest, end) - start));
    trim_deadlines(map, heap, bucket);
}

void bucket_expire(struct map *map, struct heap *heap, struct part *bucket, int64_t now)
{
    int64_t deadlines[MOST_RECORDS];
    char tags[MOST_RECORDS];
    char *start = part_data(bucket->slot);
    const char *record = start;
    char *at = start;
    uint32_t kept = 0;

    for (size_t i = 0; i < bucket->count; i++) {
        const char *next = skip_records(map, record, 1);

        deadlines[kept] = bucket_deadline(*bucket, i);
        if (!field_deadline_before(deadlines[kept], now)) {
            tags[kept++] = tags_of(*bucket)[i];
            at = close_up(at, record, next);
        } else if (bucket->slot & PART_HAS_OUTSIDERS) {
            free_outsiders(map, heap, record, next);
        }
        record = next;
    }
    at = mempcpy(at, tags, kept);
    for (size_t i = 0; i < kept; i++)
        at = field_deadline_write(at, deadlines[i]);
    bucket->count = kept;
    bucket->slot = part_resize(map, heap, bucket->slot, (size_t)(at - start));
    trim_deadlines(map, heap, bucket);
}

void bucket_free(struct map *map, struct heap *heap, struct part bucket)
{
    if (bucket.slot & PART_HAS_OUTSIDERS)
        free_outsiders(map, heap, part_data(bucket.slot), tags_of(bucket));
    part_resize(map, heap, bucket.slot, 0);
}

bool bucket_copy_outsiders(struct map *map, struct heap *heap, struct part bucket)
{
    const char *end = tags_of(bucket);
    bool copied = true;

    for (const char *at = part_data(bucket.slot); at < end; at = element_skip(at)) {
        struct reference *reference = reference_at(at);

        if (reference) {
            reference->text = copy_outsider(map, heap, reference->text, reference->len);
            copied &= reference->text != NULL;
        }
    }
    return copied;
}

/* ---- Splitting and joining ---- */

struct survey {
    const char *records[MOST_RECORDS + 1];
    uint32_t positions[MOST_RECORDS];
};

/* Returns a position that has about half of the members at or below it. */
static uint32_t survey_bucket(const struct map *map, const struct store *store, struct part bucket,
                              struct survey *survey)
{
    uint64_t sum = 0;

    /* To outgrow this, a bucket would have to be full of names with one position. */
    assert(bucket.count && bucket.count <= MOST_RECORDS);
    survey->records[0] = part_data(bucket.slot);
    for (size_t i = 0; i < bucket.count; i++) {
        survey->positions[i] = bucket_hash(store, read_atom(survey->records[i])).position;
        survey->records[i + 1] = skip_records(map, survey->records[i], 1);
        sum += survey->positions[i];
    }
    return (uint32_t)(sum / bucket.count);
}

bool bucket_split(struct map *map, struct store *store, struct part bucket, struct part halves[2])
{
    struct survey survey;
    uint32_t middle = survey_bucket(map, store, bucket, &survey);
    size_t sizes[2] = {0};
    char *records[2];
    size_t counts[2] = {0};

    halves[0] = (struct part){.low = bucket.low};
    halves[1] = (struct part){.low = middle + 1};
    for (size_t i = 0; i < bucket.count; i++) {
        bool side = survey.positions[i] > middle;

        sizes[side] +=
            (size_t)(survey.records[i + 1] - survey.records[i]) + 1 + deadline_size(bucket.slot);
        halves[side].count++;
    }
    if (!halves[1].count)
        return false;
    for (size_t side = 0; side < 2; side++) {
        halves[side].slot =
            part_resize(map, store->heap, 0, sizes[side]) | (bucket.slot & PART_FLAGS);
        records[side] = part_data(halves[side].slot);
    }
    for (size_t i = 0; i < bucket.count; i++) {
        bool side = survey.positions[i] > middle;

        records[side] = mempcpy(records[side], survey.records[i],
                                (size_t)(survey.records[i + 1] - survey.records[i]));
        if (bucket.slot & PART_IS_TIMED)
            field_deadline_write(deadline_at(halves[side], counts[side]),
                                 bucket_deadline(bucket, i));
        tags_of(halves[side])[counts[side]++] = tags_of(bucket)[i];
    }
    for (size_t side = 0; side < 2; side++)
        trim_deadlines(map, store->heap, &halves[side]);
    part_resize(map, store->heap, bucket.slot, 0);
    return true;
}

struct part bucket_join(struct map *map, struct heap *heap, const struct part halves[2])
{
    uint64_t flags = (halves[0].slot | halves[1].slot) & PART_FLAGS;
    uint32_t count = halves[0].count + halves[1].count;
    size_t size =
        records_size(halves[0]) + records_size(halves[1]) + count * (1 + deadline_size(flags));
    struct part bucket = {part_resize(map, heap, 0, size) | flags, halves[0].low, count};
    char *records = part_data(bucket.slot);
    char *tags = tags_of(bucket);
    char *deadlines = tags + count;

    for (const struct part *half = halves; half < halves + 2; half++) {
        records = mempcpy(records, part_data(half->slot), records_size(*half));
        tags = mempcpy(tags, tags_of(*half), half->count);
        for (size_t i = 0; flags & PART_IS_TIMED && i < half->count; i++)
            deadlines = field_deadline_write(deadlines, bucket_deadline(*half, i));
        part_resize(map, heap, half->slot, 0);
    }
    return bucket;
}

bool bucket_defrag(struct part bucket, struct mover *mover)
{
    struct reference *references[2 * MOST_RECORDS];
    char *texts[2 * MOST_RECORDS];
    const char *end = tags_of(bucket);
    size_t count = 0;

    /* References are not aligned, so the mover is shown copies. */
    for (const char *at = part_data(bucket.slot); at < end; at = element_skip(at)) {
        struct reference *reference = reference_at(at);

        if (reference) {
            references[count] = reference;
            texts[count++] = reference->text;
        }
    }

    bool visited = mover_visit(mover, texts, count);
    for (size_t i = 0; i < count; i++)
        references[i]->text = texts[i];
    return visited;
}
