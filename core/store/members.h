/* What hashes and sets share, whichever way they are stored. A set is a hash without values.
 *
 * A packed one is a run of names, or of names and values, in the order of their arrival (packed.h).
 * A hash with deadlines has more in its run (hash.h).
 * A small set of integers is sorted (intset.h). A large one has a map (map.h) as its root, and
 * never goes back to being packed. Atoms that come out are valid until the key changes. */
#pragma once

#include "core/store/keyspace.h"
#include "core/store/map.h"

/* These take NULL as an empty collection. */
size_t members_count(const struct entry *entry);
/* `value` may be NULL. */
bool members_get(const struct store *store, const struct entry *entry, struct atom name,
                 struct atom *value);
/* As map_scan(). A small collection is passed whole, whatever the cursor. */
uint64_t members_scan(const struct entry *entry, uint64_t cursor, size_t wanted,
                      pair_visitor *visit, void *context);

static inline void members_each(const struct entry *entry, pair_visitor *visit, void *context)
{
    members_scan(entry, 0, SIZE_MAX, visit, context);
}

/* For a loop over every `step`th of `count` names. Called with each index `i` in turn, it starts
 * fetching a batch of them now and then. */
void members_prefetch(const struct store *store, const struct entry *entry,
                      const struct bytes *names, size_t count, size_t step, size_t i);

/* Each `rank` below the count gives another member. Takes linear time if the entry is packed. */
struct pair members_at(const struct entry *entry, size_t rank);

/* Each member is as likely as any other. */
static inline struct pair members_any(struct store *store, const struct entry *entry)
{
    return members_at(entry, random_below(&store->random, members_count(entry)));
}

/* False if there was no such member. `name` may point into the collection. The caller deletes a key
 * that is left empty. */
bool members_remove(struct key *key, struct atom name);

/* ---- For hash.c and set.c, which decide how a collection is stored ---- */

static inline bool members_are_large(const struct entry *entry)
{
    return entry && (entry->kind == KIND_HASH_LARGE || entry->kind == KIND_HASH_LARGE_TIMED ||
                     entry->kind == KIND_SET_LARGE);
}

/* The members of a packed hash or set, without what follows them. */
struct bytes members_run(const struct entry *entry);
/* Adds to a packed hash or set of that kind, or creates one, with no regard to the limits or
 * to the pair's deadline. */
enum put_result members_put_packed(struct key *key, enum kind kind, const struct pair *pair);
/* Adds to a large collection. A small one first becomes large, of that kind. */
enum put_result members_put_large(struct key *key, enum kind kind, const struct pair *pair);
/* Replaces any value with a large one, made as by map_load(). If that fails nothing changes. */
enum put_result members_load(struct key *key, enum kind kind, struct bytes run, size_t count,
                             int64_t deadline);

/* For struct kind_ops. */
const char *members_encoding(const struct entry *entry);
void members_digest(const struct entry *entry, struct digest *digest);
size_t members_bytes(const struct store *store, const struct entry *entry);
void members_release(struct store *store, struct entry *entry);
void *members_copy(struct store *store, const struct entry *entry);
bool members_defrag(void *root, uint64_t *cursor, struct mover *mover);
void members_step(const struct store *store, const void *root, struct hint *hint, unsigned step);
