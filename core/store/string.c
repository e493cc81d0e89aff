#include "core/store/string.h"

#include "core/base/compact.h"
#include "core/store/digest.h"

enum {
    /* A longer string is always a blob, so that EXPIRE and RENAME do not copy it. */
    PACKED_LIMIT = 4000,
    /* A shorter one is a blob if that saves this much, which pays for the extra cache miss. */
    SAVING_WANTED = 64,
    /* Size classes are too close together to save that much on less. */
    SMALLEST_BLOB = 256,
    EMBSTR_LIMIT = 44,
};

/* The body of a blob's entry. Its capacity is its size class, so appending costs amortised
 * constant time with no spare room beyond what jemalloc rounds up to anyway. */
struct blob {
    char *bytes;
    size_t length : 40;
} __attribute__((packed));

static struct blob *blob_of(const struct entry *entry)
{
    return (struct blob *)entry_body(entry).data;
}

static void write_blob(char *body, void *bytes, size_t length)
{
    *(struct blob *)body = (struct blob){bytes, length & 0xffffffffff};
}

/* A value of 1,024 bytes fills a size class, and with a name before it takes 1,280. */
static bool better_as_blob(const struct key *key, size_t length, int64_t deadline)
{
    const struct heap *heap = key_store(key)->heap;

    if (length < SMALLEST_BLOB || length > PACKED_LIMIT)
        return length > PACKED_LIMIT;

    size_t packed = heap_class_size(heap, entry_size_for(key->name.len, length, deadline));
    size_t apart =
        heap_class_size(heap, length) +
        heap_class_size(heap, entry_size_for(key->name.len, sizeof(struct blob), deadline));
    return apart + SAVING_WANTED <= packed;
}

static int64_t read_integer(struct bytes body)
{
    return compact_read(body.data, body.len);
}

void string_set_integer(struct key *key, int64_t value, int64_t deadline)
{
    size_t size = compact_size(value);

    compact_write(key_put(key, KIND_INTEGER, size, deadline), value, size);
}

struct bytes string_get(const struct entry *entry, char room[static INTEGER_TEXT_SIZE])
{
    if (entry->kind == KIND_TEXT)
        return entry_body(entry);
    if (entry->kind == KIND_INTEGER)
        return number_format(read_integer(entry_body(entry)), room);
    return (struct bytes){blob_of(entry)->bytes, blob_of(entry)->length};
}

size_t string_length(const struct entry *entry)
{
    char room[INTEGER_TEXT_SIZE];

    return string_get(entry, room).len;
}

bool string_get_integer(const struct entry *entry, int64_t *value)
{
    char room[INTEGER_TEXT_SIZE];

    if (entry->kind != KIND_INTEGER)
        return number_parse(string_get(entry, room), value);
    *value = read_integer(entry_body(entry));
    return true;
}

static bool set_blob(struct key *key, struct bytes value, int64_t deadline)
{
    struct heap *heap = key_store(key)->heap;

    if (key->entry && key->entry->kind == KIND_BLOB &&
        heap_class_size(heap, blob_of(key->entry)->length) == heap_class_size(heap, value.len)) {
        char *bytes = memcpy(blob_of(key->entry)->bytes, value.data, value.len);

        write_blob(entry_writable_body(key->entry), bytes, value.len);
        key_set_deadline(key, deadline);
        return true;
    }

    char *bytes = heap_alloc(heap, value.len);
    if (!bytes)
        return false;
    memcpy(bytes, value.data, value.len);
    write_blob(key_put(key, KIND_BLOB, sizeof(struct blob), deadline), bytes, value.len);
    return true;
}

bool string_set(struct key *key, struct bytes value, int64_t deadline)
{
    int64_t integer;

    if (better_as_blob(key, value.len, deadline))
        return set_blob(key, value, deadline);
    if (number_parse(value, &integer))
        string_set_integer(key, integer, deadline);
    else
        memcpy(key_put(key, KIND_TEXT, value.len, deadline), value.data, value.len);
    return true;
}

/* Makes the string `length` long, with its present bytes at the start and anything after. */
static char *lengthen(struct key *key, struct bytes present, size_t length)
{
    struct heap *heap = key_store(key)->heap;
    enum kind kind = key->entry ? key->entry->kind : KIND_COUNT;

    if (kind == KIND_BLOB) {
        char *bytes = heap_resize(heap, blob_of(key->entry)->bytes, present.len, length);

        if (bytes)
            write_blob(entry_writable_body(key->entry), bytes, length);
        return bytes;
    }
    if (length > PACKED_LIMIT) {
        char *bytes = heap_alloc(heap, length);

        if (bytes) {
            memcpy(bytes, present.data, present.len);
            write_blob(key_put(key, KIND_BLOB, sizeof(struct blob), key_deadline(key)), bytes,
                       length);
        }
        return bytes;
    }
    if (kind == KIND_TEXT)
        return key_resize(key, KIND_TEXT, length);
    return memcpy(key_put(key, KIND_TEXT, length, key_deadline(key)), present.data, present.len);
}

char *string_open(struct key *key, size_t length)
{
    char room[INTEGER_TEXT_SIZE];
    struct bytes present = key->entry ? string_get(key->entry, room) : bytes_of("");

    if (length < present.len)
        length = present.len;

    char *bytes = lengthen(key, present, length);
    if (bytes)
        memset(bytes + present.len, 0, length - present.len);
    return bytes;
}

/* ---- As a kind of value ---- */

static const char *encoding(const struct entry *entry)
{
    if (entry->kind == KIND_INTEGER)
        return "int";
    return string_length(entry) <= EMBSTR_LIMIT ? "embstr" : "raw";
}

static void digest(const struct entry *entry, struct digest *sum)
{
    char room[INTEGER_TEXT_SIZE];

    digest_append(sum, string_get(entry, room));
}

static size_t blob_bytes(const struct store *store, const struct entry *entry)
{
    return heap_class_size(store->heap, blob_of(entry)->length);
}

static void release_blob(struct store *store, struct entry *entry)
{
    heap_free(store->heap, blob_of(entry)->bytes, blob_of(entry)->length);
}

static void *copy_blob(struct store *store, const struct entry *entry)
{
    const struct blob *blob = blob_of(entry);
    void *bytes = heap_alloc(store->heap, blob->length);

    return bytes ? memcpy(bytes, blob->bytes, blob->length) : NULL;
}

const struct kind_ops string_packed_ops = {
    .type = TYPE_STRING,
    .encoding = encoding,
    .length = string_length,
    .digest = digest,
};

const struct kind_ops string_blob_ops = {
    .type = TYPE_STRING,
    .encoding = encoding,
    .length = string_length,
    .digest = digest,
    .bytes = blob_bytes,
    .release = release_blob,
    .copy = copy_blob,
};
