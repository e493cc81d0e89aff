#include "core/store/map_bucket.h"

#include <assert.h>

enum {
    /* Up to here a text costs less inside, and leaves room in the bucket for a few more. */
    INSIDE_LIMIT = 255,
    CACHE_LINE = 64,
    MOST_RECORDS = BUCKET_COUNT_LIMIT + 1,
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
    if (!atom.text || atom.len <= INSIDE_LIMIT) {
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

static size_t records_size(struct part bucket)
{
    return part_size(bucket.slot) - bucket.count;
}

static char *tags_of(struct part bucket)
{
    return part_data(bucket.slot) + records_size(bucket);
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
    uintptr_t start = (uintptr_t)part_data(bucket.slot);

    for (uintptr_t line = start - start % CACHE_LINE; line < start + part_size(bucket.slot);
         line += CACHE_LINE)
        __builtin_prefetch((void *)line);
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
    return pair;
}

void bucket_each(const struct map *map, struct part bucket, pair_visitor *visit, void *context)
{
    const char *at = part_data(bucket.slot);
    struct pair pair;

    for (size_t i = 0; i < bucket.count; i++) {
        at = read_pair(map, at, &pair);
        visit(context, &pair);
    }
}

/* ---- Changing ---- */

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
    bucket->slot = part_resize(map, heap, bucket->slot, part_size(bucket->slot) + added + 1);
    if (name.reference.text || value.reference.text)
        bucket->slot |= PART_HAS_OUTSIDERS;

    char *at = part_data(bucket->slot) + offset;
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

void bucket_remove(struct map *map, struct heap *heap, struct part *bucket, struct record record)
{
    const char *next = skip_records(map, record.at, 1);
    const char *tag = tags_of(*bucket) + record.index;
    size_t removed = (size_t)(next - record.at);

    free_outsiders(map, heap, record.at, next);
    bucket->count--;
    memmove(record.at, next, (size_t)(tag - next));
    memmove(record.at + (tag - next), tag + 1, bucket->count - record.index);
    bucket->slot = part_resize(map, heap, bucket->slot, part_size(bucket->slot) - removed - 1);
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
    char *tags[2];

    halves[0] = (struct part){.low = bucket.low};
    halves[1] = (struct part){.low = middle + 1};
    for (size_t i = 0; i < bucket.count; i++) {
        bool side = survey.positions[i] > middle;

        sizes[side] += (size_t)(survey.records[i + 1] - survey.records[i]) + 1;
        halves[side].count++;
    }
    if (!halves[1].count)
        return false;
    for (size_t side = 0; side < 2; side++) {
        halves[side].slot =
            part_resize(map, store->heap, 0, sizes[side]) | (bucket.slot & PART_HAS_OUTSIDERS);
        records[side] = part_data(halves[side].slot);
        tags[side] = tags_of(halves[side]);
    }
    for (size_t i = 0; i < bucket.count; i++) {
        bool side = survey.positions[i] > middle;

        records[side] = mempcpy(records[side], survey.records[i],
                                (size_t)(survey.records[i + 1] - survey.records[i]));
        *tags[side]++ = tags_of(bucket)[i];
    }
    part_resize(map, store->heap, bucket.slot, 0);
    return true;
}

struct part bucket_join(struct map *map, struct heap *heap, const struct part halves[2])
{
    struct part bucket = {
        .slot = part_resize(map, heap, 0, part_size(halves[0].slot) + part_size(halves[1].slot)),
        .low = halves[0].low,
        .count = halves[0].count + halves[1].count,
    };
    char *records = part_data(bucket.slot);
    char *tags = tags_of(bucket);

    for (const struct part *half = halves; half < halves + 2; half++) {
        records = mempcpy(records, part_data(half->slot), records_size(*half));
        tags = mempcpy(tags, tags_of(*half), half->count);
        bucket.slot |= half->slot & PART_HAS_OUTSIDERS;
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
