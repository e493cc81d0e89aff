#include "core/store/value.h"

#include "core/store/hash.h"
#include "core/store/list.h"
#include "core/store/set.h"
#include "core/store/string.h"
#include "core/store/zset.h"

static const struct kind_ops *const kinds[KIND_COUNT] = {
    [KIND_TEXT] = &string_packed_ops,
    [KIND_INTEGER] = &string_packed_ops,
    [KIND_BLOB] = &string_blob_ops,
    [KIND_LIST_PACKED] = &list_packed_ops,
    [KIND_LIST_LARGE] = &list_large_ops,
    [KIND_SET_INTEGERS] = &set_integers_ops,
    [KIND_SET_PACKED] = &set_packed_ops,
    [KIND_SET_LARGE] = &set_large_ops,
    [KIND_ZSET_PACKED] = &zset_packed_ops,
    [KIND_ZSET_LARGE] = &zset_large_ops,
    [KIND_HASH_PACKED] = &hash_packed_ops,
    [KIND_HASH_LARGE] = &hash_large_ops,
    [KIND_HASH_PACKED_TIMED] = &hash_packed_timed_ops,
    [KIND_HASH_LARGE_TIMED] = &hash_large_timed_ops,
};

const struct kind_ops *value_ops(const struct entry *entry)
{
    return kinds[entry->kind];
}

const char *value_type_name(enum value_type type)
{
    static const char *const names[TYPE_COUNT] = {
        [TYPE_STRING] = "string", [TYPE_LIST] = "list", [TYPE_SET] = "set",
        [TYPE_ZSET] = "zset",     [TYPE_HASH] = "hash",
    };

    return names[type];
}

void *value_root(const struct entry *entry)
{
    void *root;

    memcpy(&root, entry_body(entry).data, sizeof root);
    return root;
}

void value_set_root(struct entry *entry, void *root)
{
    memcpy(entry_writable_body(entry), &root, sizeof root);
}

void value_release(struct store *store, struct entry *entry)
{
    if (value_has_root(entry))
        value_ops(entry)->release(store, entry);
}

void value_destroy(struct store *store, void *entry)
{
    value_release(store, entry);
    entry_free(store->heap, entry);
}

size_t value_bytes(const struct store *store, const struct entry *entry)
{
    return heap_class_size(store->heap, entry_size(entry)) +
           (value_has_root(entry) ? value_ops(entry)->bytes(store, entry) : 0);
}
