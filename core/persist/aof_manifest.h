/* The list of the files that make up the log, as Redis 7 keeps it: a line for each,
 *
 *     file appendonly.aof.2.base.rdb seq 2 type b
 *     file appendonly.aof.2.incr.aof seq 2 type i
 *
 * Replacing the manifest is what switches from one set of files to the next. */
#pragma once

#include <limits.h>

#include "core/config/config.h"

struct aof_part {
    char name[NAME_MAX + 1];
    int64_t sequence; /* bases and increments are counted apart */
    bool is_base;
};

/* `{.parts.heap = heap}` lists nothing. */
struct manifest {
    struct buffer parts; /* in the order of loading: the base, if any, and then the increments */
    bool annotated;      /* its file says more, which appending to the log would make untrue */
};

enum {
    /* What a part's name adds to `appendfilename` is shorter than this. */
    AOF_SUFFIX_SIZE = 32,
    AOF_PATH_SIZE = 2 * (NAME_MAX + 1),
    MANIFEST_PROBLEM_SIZE = 256,
};

/* A file in `appenddirname`. It is returned by value, so that `.text` can be an argument. */
struct aof_path {
    char text[AOF_PATH_SIZE];
};

struct aof_path aof_path_of(const struct config *config, const char *name);
/* Of `appendfilename` between a prefix and a suffix. */
struct aof_path aof_path_around(const struct config *config, const char *prefix,
                                const char *suffix);
#define MANIFEST_PATH(config) (aof_path_around(config, "", ".manifest").text)
#define MANIFEST_DRAFT_PATH(config) (aof_path_around(config, "temp-", ".manifest").text)
#define BASE_DRAFT_PATH(config) (aof_path_around(config, "temp-", ".base").text)
/* An empty file, while the listed ones are of older data and are about to be replaced. */
#define OUTDATED_MARK_PATH(config) (aof_path_around(config, "temp-", ".outdated").text)

static inline size_t manifest_count(const struct manifest *manifest)
{
    return buffer_length(&manifest->parts) / sizeof(struct aof_part);
}

/* Valid until the manifest changes. */
static inline const struct aof_part *manifest_part(const struct manifest *manifest, size_t i)
{
    return (const struct aof_part *)manifest->parts.data + i;
}

/* NULL if there is none. */
const struct aof_part *manifest_last(const struct manifest *manifest, bool base);
bool manifest_lists(const struct manifest *manifest, const char *name);

/* Names the base or increment that follows those listed. */
struct aof_part manifest_next(const struct manifest *manifest, const struct config *config,
                              bool base);
void manifest_add(struct manifest *manifest, const struct aof_part *part);
void manifest_drop_last(struct manifest *manifest);
void manifest_clear(struct manifest *manifest);

/* Replaces the list with the file's, or with nothing if there is no such file. False if it makes
 * no sense, or another server has claimed its last increment. */
bool manifest_read(struct manifest *manifest, const struct config *config,
                   char problem[static MANIFEST_PROBLEM_SIZE]);

/* Durably, and as a whole. False with errno set: the file may then be the old one or the new. */
bool manifest_write(const struct manifest *manifest, const struct config *config);
