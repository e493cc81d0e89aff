#include "core/store/packed.h"

struct packed packed_of(const struct entry *entry)
{
    struct bytes body = entry_body(entry);
    struct packed packed;

    packed.run.data = varint_read(body.data, &packed.count);
    packed.run.len = (size_t)(body.data + body.len - packed.run.data);
    return packed;
}

size_t packed_count(const struct entry *entry)
{
    return packed_of(entry).count;
}

char *packed_splice(struct key *key, enum kind kind, size_t offset, size_t removed, size_t added,
                    size_t count)
{
    size_t head = varint_size(count);

    if (!key->entry)
        return varint_write(key_put(key, kind, head + added, NO_DEADLINE), count);

    size_t old_head = varint_size(packed_count(key->entry));
    if (head != old_head)
        key_splice(key, kind, 0, old_head, head);

    char *gap = key_splice(key, kind, head + offset, removed, added);
    varint_write(gap - offset - head, count);
    return gap;
}
