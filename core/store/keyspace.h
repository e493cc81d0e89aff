/* One numbered database: its keys, their values and their deadlines.
 *
 * It does not know the time. Whoever finds a key decides whether it has expired. */
#pragma once

#include "core/base/buffer.h"
#include "core/store/giants.h"
#include "core/store/schedule.h"
#include "core/store/value.h"

/* How far the defrag walk has come in a keyspace. See walk.h. */
struct keyspace_walk {
    uint64_t cursor;
    bool done;
    struct table errands;
};

/* Bucket 0 counts the empty values, and bucket n those from 2^(n-1) up to 2^n long. */
enum {
    SIZE_BUCKETS = 41
};

struct keyspace {
    struct store *store;
    struct table table;
    size_t deadlines;      /* keys that have one */
    __int128 deadline_sum; /* for their mean */
    struct schedule schedule;
    uint64_t sample_position; /* for eviction */
    struct keyspace_walk walk;
    uint32_t sizes[TYPE_COUNT][SIZE_BUCKETS];
    uint64_t giants[GIANTS];
};

/* A name that has been looked up. It stays valid through the key_*() calls made on it, and is
 * invalidated by adding or deleting any *other* key of its keyspace. `name` is not copied. */
struct key {
    struct keyspace *space;
    struct bytes name;
    uint64_t hash;
    slot_t *slot;
    struct entry *entry; /* NULL if there is no such key */
    uint32_t *counted;   /* where in `space->sizes` */
    bool created;        /* by key_put(), for whoever announces that */
    bool loose;          /* see keyspace_loose_key() */
};

void keyspace_init(struct keyspace *space, struct store *store);
/* `lazily`, here and below, leaves what would take long to free to the store's `reaper`. */
void keyspace_clear(struct keyspace *space, bool lazily);
struct key keyspace_find(struct keyspace *space, struct bytes name);

/* Sizes an empty keyspace for about `count` keys that are about to be added. Trimming must follow,
 * and until then nothing else may be done with it but clearing. */
void keyspace_reserve(struct keyspace *space, size_t count);
void keyspace_trim(struct keyspace *space);

/* An absent key that can be given a value without entering the table, and so without regard to any
 * key of that name. It has no slot. It ends by being attached or discarded. */
struct key keyspace_loose_key(struct keyspace *space, struct bytes name);
/* Moves the entry of `loose` to `key`, which is absent and has the same name. */
void key_attach(struct key *key, struct key *loose);
void key_discard(struct key *loose);

static inline struct store *key_store(const struct key *key)
{
    return key->space->store;
}

/* NO_DEADLINE if the key has none, or is absent. */
static inline int64_t key_deadline(const struct key *key)
{
    return key->entry ? entry_deadline(key->entry) : NO_DEADLINE;
}

/* Creates the key or drops its value, and returns a body for the caller to fill. */
char *key_put(struct key *key, enum kind kind, size_t body_len, int64_t deadline);

/* For a key whose name points into its entry, which is about to change: copies the name to `copy`,
 * which starts in `scratch` and must be freed afterwards. */
void key_own_name(struct key *key, struct buffer *copy, char *scratch, size_t size);

/* Keep `sizes` true: the first before a key is changed, the second after every change. */
void key_note_size(struct key *key);
void key_recount(struct key *key);

/* Both give `to` the value and deadline of `from`, which is present and another key. Taking deletes
 * `from`. Copying is false if memory ran out, and then nothing has changed. */
void key_take(struct key *to, struct key *from);
bool key_copy(struct key *to, const struct entry *from);

/* The rest need a key that is present. */

/* Changes the kind and length of the body, and returns it. Its start is kept, and so is the
 * deadline. A root that it pointed to is the caller's affair. */
char *key_resize(struct key *key, enum kind kind, size_t body_len);
/* The same, replacing `removed` bytes at `offset` with a gap of `added`, which it returns. */
char *key_splice(struct key *key, enum kind kind, size_t offset, size_t removed, size_t added);
void key_set_deadline(struct key *key, int64_t deadline);
void key_delete(struct key *key, bool lazily);
/* Puts the first deadline of its fields on the schedule. key_recount() does this too. */
void key_schedule_fields(struct key *key);
/* Makes it valid again after other keys have been added or deleted. */
void key_find_again(struct key *key);
