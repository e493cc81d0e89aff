#include "core/store/value.h"

#include "core/store/string.h"

static const struct kind_ops *const kinds[KIND_COUNT] = {
    [KIND_TEXT] = &string_packed_ops,
    [KIND_INTEGER] = &string_packed_ops,
    [KIND_BLOB] = &string_blob_ops,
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
