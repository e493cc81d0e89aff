/* Reads the settings that a server starts with: `[redis.conf] [--option value ...]`. */
#pragma once

#include <limits.h>

#include "core/config/option.h"

struct config_load {
    struct config *config;
    struct heap *heap;

    struct config_source source;
    struct buffer idle;            /* names of the Redis options given that have no effect here */
    struct buffer error;           /* where loading stopped, and why */
    unsigned includes;             /* how deep we are in them */
    const struct option *repeated; /* has been given, and no longer has its default */
    const struct config_source *previewed; /* see config_preview() */
};

/* `argv` is without the program's name. Flags override the file, and "-" is standard input. */
bool config_load(struct config_load *load, int argc, char **argv);

/* Loads `text` as if the file of `source` held it, and passes over lines that are wrong. */
void config_preview(struct config *config, struct heap *heap, const struct config_source *source,
                    struct bytes text);

/* The length of the byte-order mark that `text` starts with, or 0. */
size_t config_mark_length(struct bytes text);
