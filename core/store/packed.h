/* A small collection inside its key's entry. The body is a varint count and a run of bytes, whose
 * meaning is up to the type: most use element.h. */
#pragma once

#include "core/store/element.h"
#include "core/store/keyspace.h"

struct packed {
    size_t count; /* in the type's own unit: a field with its value counts once */
    struct bytes run;
};

/* Valid until the key changes. */
struct packed packed_of(const struct entry *entry);
size_t packed_count(const struct entry *entry);

/* Replaces `removed` bytes at `offset` in the run with a gap of `added`, which it returns for the
 * caller to fill, and records the new `count`. An absent key is created. */
char *packed_splice(struct key *key, enum kind kind, size_t offset, size_t removed, size_t added,
                    size_t count);
