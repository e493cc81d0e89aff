#include "core/store/entry.h"

#include <endian.h>

#include "core/base/memory.h"
#include "core/base/varint.h"

_Static_assert(sizeof(struct entry) == 4, "the header is four bytes");

/* Six bytes last until the year 10889. */
static size_t deadline_size(int64_t deadline)
{
    if (deadline == NO_DEADLINE)
        return 0;
    return deadline >> 48 ? 8 : 6;
}

int64_t entry_deadline(const struct entry *entry)
{
    uint64_t bits;

    if (!entry->deadline_pairs)
        return NO_DEADLINE;
    /* The two lengths follow, so there are always eight bytes to read. */
    memcpy(&bits, entry->rest, sizeof bits);
    return (int64_t)(le64toh(bits) & UINT64_MAX >> (64 - 16 * entry->deadline_pairs));
}

size_t entry_size_for(size_t name_len, size_t body_len, int64_t deadline)
{
    return sizeof(struct entry) + deadline_size(deadline) + varint_size(name_len) + name_len +
           varint_size(body_len) + body_len;
}

/* Writes all but the name and the body, which must be in place or written afterwards. */
static void write_frame(struct entry *entry, size_t name_len, size_t body_len, int64_t deadline)
{
    uint64_t bits = htole64((uint64_t)deadline);
    size_t size = deadline_size(deadline);

    entry->deadline_pairs = (size / 2) & 7;
    if (size)
        memcpy(entry->rest, &bits, size);
    varint_write(varint_write(entry->rest + size, name_len) + name_len, body_len);
}

struct entry *entry_create(struct heap *heap, struct bytes name, size_t body_len, int64_t deadline)
{
    struct entry *entry = must(heap_alloc(heap, entry_size_for(name.len, body_len, deadline)));

    *entry = (struct entry){0};
    write_frame(entry, name.len, body_len, deadline);
    memcpy((char *)entry_name(entry).data, name.data, name.len);
    return entry;
}

static void move_bytes(char *to, const char *from, size_t len)
{
    if (to != from && len)
        memmove(to, from, len);
}

struct entry *entry_reshape(struct heap *heap, struct entry *entry, size_t body_len, size_t kept,
                            int64_t deadline)
{
    struct bytes name = entry_name(entry);
    const char *body = entry_body(entry).data;
    size_t old_size = entry_size(entry);
    size_t size = entry_size_for(name.len, body_len, deadline);
    struct entry *reshaped = entry;

    if (heap_class_size(heap, size) != heap_class_size(heap, old_size)) {
        reshaped = must(heap_alloc(heap, size));
        *reshaped = *entry;
    }

    char *new_body = (char *)reshaped + size - body_len;
    char *new_name = new_body - varint_size(body_len) - name.len;
    /* In place, whichever part is in the other's way goes first. */
    if (new_name > name.data) {
        move_bytes(new_body, body, kept);
        move_bytes(new_name, name.data, name.len);
    } else {
        move_bytes(new_name, name.data, name.len);
        move_bytes(new_body, body, kept);
    }
    write_frame(reshaped, name.len, body_len, deadline);
    if (reshaped != entry)
        heap_free(heap, entry, old_size);
    return reshaped;
}

void entry_free(struct heap *heap, struct entry *entry)
{
    heap_free(heap, entry, entry_size(entry));
}
