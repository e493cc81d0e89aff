/* Reads the settings that a server starts with: `[redis.conf] [--option value ...]`. */
#pragma once

#include <limits.h>

#include "core/config/option.h"

struct config_load {
    struct config *config;
    struct heap *heap;

    char file[PATH_MAX]; /* the one that was named, or empty */
    struct buffer idle;  /* names of the Redis options given that have no effect here */
    struct buffer error; /* where loading stopped, and why */
    unsigned includes;   /* how deep we are in them */
};

/* `argv` is without the program's name. Flags override the file, and "-" is standard input. */
bool config_load(struct config_load *load, int argc, char **argv);
