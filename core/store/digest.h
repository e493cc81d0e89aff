/* A fingerprint of stored data, which does not depend on how or in what order it was stored.
 * It detects accidents, and is no defence against someone who wants a collision. */
#pragma once

#include "core/store/keyspace.h"

/* All zero is the digest of nothing. */
struct digest {
    uint64_t words[3];
};

enum {
    DIGEST_TEXT_SIZE = 41
};

/* For parts whose order matters. */
void digest_append(struct digest *digest, struct bytes part);
/* For parts whose order does not. */
void digest_add(struct digest *digest, const struct digest *part);

/* Covers the type, the contents, and whether there is a deadline. */
void digest_append_value(struct digest *digest, const struct entry *entry);
void digest_append_keyspace(struct digest *digest, const struct keyspace *space, int64_t number);

/* Forty hexadecimal digits. */
void digest_format(const struct digest *digest, char text[static DIGEST_TEXT_SIZE]);
