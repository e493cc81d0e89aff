/* The sources of scripts, by their SHA-1, in pinned memory.
 *
 * A script that SCRIPT LOAD has named is *kept* until a flush. One that only EVAL has brought is
 * *transient*, since a program that writes its arguments into the source brings new ones for ever:
 * those that were used longest ago make room. */
#pragma once

#include <sys/queue.h>

#include "core/store/table.h"

enum {
    SHA_DIGITS = 40,
    TRANSIENT_LIMIT = 500,
};

struct script {
    char sha[SHA_DIGITS];
    unsigned flags; /* see shebang.h */
    bool kept;
    /* The compiled function, which is gone unless this is the interpreter's generation. */
    int function;
    uint64_t generation;
    TAILQ_ENTRY(script) link;
    size_t length;
    char source[];
};

struct script_cache {
    struct store *store;
    struct table by_sha;
    TAILQ_HEAD(, script) transient; /* least recently used first */
    size_t transient_count;
    size_t bytes;
    size_t kept_bytes;
};

void script_digest(struct bytes source, char sha[static SHA_DIGITS]);

void script_cache_init(struct script_cache *cache, struct store *store);
void script_cache_clear(struct script_cache *cache);

/* Letter case does not matter. NULL if there is none. */
struct script *script_cache_find(const struct script_cache *cache, struct bytes sha);

/* Adds a transient script, which must be new. NULL if memory ran out. */
struct script *script_cache_add(struct script_cache *cache, const char sha[static SHA_DIGITS],
                                struct bytes source);
void script_cache_keep(struct script_cache *cache, struct script *script);
void script_cache_touch(struct script_cache *cache, struct script *script);
/* Only for a transient script. */
void script_cache_remove(struct script_cache *cache, struct script *script);

/* The next script to remove while there are too many, or more bytes than `limit`; or else NULL. It
 * is never the latest. */
struct script *script_cache_surplus(const struct script_cache *cache, size_t limit);
