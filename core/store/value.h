/* The ways in which a value can be stored, and what can be done with any of them.
 *
 * A value is either packed into its entry's body, or the body starts with a pointer to its *root*:
 * a movable object, which may own more. */
#pragma once

#include "core/store/entry.h"
#include "core/store/store.h"
#include "defrag/mover.h"

enum value_type {
    TYPE_STRING,
    TYPE_LIST,
    TYPE_SET,
    TYPE_ZSET,
    TYPE_HASH,
    TYPE_COUNT,
    TYPE_ANY = TYPE_COUNT,
};

enum kind {
    KIND_TEXT,
    KIND_INTEGER,
    KIND_BLOB,
    KIND_LIST_PACKED,
    KIND_LIST_LARGE,
    KIND_SET_INTEGERS,
    KIND_SET_PACKED,
    KIND_SET_LARGE,
    KIND_ZSET_PACKED,
    KIND_ZSET_LARGE,
    KIND_HASH_PACKED,
    KIND_HASH_LARGE,
    KIND_HASH_PACKED_TIMED,
    KIND_HASH_LARGE_TIMED,
    KIND_COUNT,
};

enum {
    VALUE_PREFETCH_STEPS = 3
};

struct digest;
struct field_expiry;
struct hint;
struct key;

struct kind_ops {
    enum value_type type;
    /* Its name for OBJECT ENCODING. */
    const char *(*encoding)(const struct entry *entry);
    /* Bytes of a string, elements of a collection. */
    size_t (*length)(const struct entry *entry);
    /* Adds the contents, in a way that does not depend on how they are stored. */
    void (*digest)(const struct entry *entry, struct digest *digest);
    /* Passes each member of a list, set or sorted set to `visit`, in the collection's order. */
    void (*each)(const struct entry *entry, void (*visit)(void *context, struct bytes member),
                 void *context);

    /* These two are NULL for a kind whose fields have no deadlines. */

    /* No later than the first deadline of a field, or NO_DEADLINE. In constant time, or nearly. */
    int64_t (*next_deadline)(const struct entry *entry);
    /* Removes the fields that are due, and returns how many.
     * Unless it stopped at the limit, next_deadline() is then `now` or later. It may change the
     * kind, and leaves an emptied key for the caller to delete. */
    size_t (*expire_fields)(struct key *key, const struct field_expiry *expiry);

    /* The rest is NULL for a kind without a root. */

    /* What the root and all that it owns take from the heap, in constant time. */
    size_t (*bytes)(const struct store *store, const struct entry *entry);
    /* May run on another thread, and must use no store but this one. */
    void (*release)(struct store *store, struct entry *entry);
    /* Returns a new root with the same contents, or NULL if memory ran out. */
    void *(*copy)(struct store *store, const struct entry *entry);
    /* Shows the mover some of what the root owns: a few thousand slots at most. The cursor starts
     * at 0, and must be harmless on any value, since the key may be replaced between two calls.
     * False when done. NULL if the root owns nothing. */
    bool (*defrag)(void *root, uint64_t *cursor, struct mover *mover);
    /* Takes each step towards a member in turn (see lookahead.h). May be NULL. */
    void (*prefetch)(const struct store *store, const void *root, struct hint *hint, unsigned step);
};

const struct kind_ops *value_ops(const struct entry *entry);
const char *value_type_name(enum value_type type);

static inline enum value_type value_type(const struct entry *entry)
{
    return value_ops(entry)->type;
}

static inline bool value_has_root(const struct entry *entry)
{
    return value_ops(entry)->release != NULL;
}

void *value_root(const struct entry *entry);
void value_set_root(struct entry *entry, void *root);

/* What the entry and all that it owns take from the heap. */
size_t value_bytes(const struct store *store, const struct entry *entry);

/* Frees what the value owns outside its entry. */
void value_release(struct store *store, struct entry *entry);
/* Frees the entry too. It fits table_clear(). */
void value_destroy(struct store *store, void *entry);
