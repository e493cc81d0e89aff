/* A command is one function and one row in its family's table. Dispatch, prefetching, COMMAND, the
 * HELP subcommands and the reference in the manual all work from the rows. */
#pragma once

#include <stdint.h>

#include "core/base/bytes.h"

struct call;

enum command_flag {
    COMMAND_WRITE = 1 << 0,
    COMMAND_READONLY = 1 << 1,
    COMMAND_DENYOOM = 1 << 2, /* may add data, so it is refused above maxmemory */
    COMMAND_ADMIN = 1 << 3,
    COMMAND_PUBSUB = 1 << 4,
    COMMAND_BLOCKING = 1 << 5,
    COMMAND_FAST = 1 << 6,
    COMMAND_NO_AUTH = 1 << 7,
    COMMAND_DEBUG = 1 << 8,            /* subject to enable-debug-command */
    COMMAND_NO_MULTI = 1 << 9,         /* is refused in a transaction */
    COMMAND_UNQUEUED = 1 << 10,        /* runs at once in a transaction */
    COMMAND_RUNS_QUEUE = 1 << 11,      /* EXEC */
    COMMAND_FOR_SUBSCRIBERS = 1 << 12, /* is allowed in RESP2's subscribed mode */
    COMMAND_PUBLISHES = 1 << 13,
    COMMAND_RUNS_SCRIPT = 1 << 16,
    COMMAND_MAY_WRITE = 1 << 17,    /* through the commands that it runs */
    COMMAND_FOR_REPLICAS = 1 << 20, /* is allowed on a connection that has asked to sync */
    COMMAND_NOT_STALE = 1 << 21,    /* is refused like a read, under replica-serve-stale-data no */
};

/* Which arguments are keys: every `step`th from `first` to `last`. A negative `last` counts from
 * the end. Apart from those, the argument at `counted`, if not 0, says how many keys follow it,
 * each with `values` arguments after it.
 *
 * The argument at `member`, if not 0, names a member of the key's collection, which is then fetched
 * ahead. SCORED_MEMBER stands for the last argument, with its score before it. */
struct key_range {
    int8_t first;
    int8_t last;
    int8_t step;
    int8_t counted;
    int8_t values;
    uint8_t member;
};

enum {
    SCORED_MEMBER = UINT8_MAX
};

/* For the `keys` of a row. */
// clang-format off
#define KEYS(first, last, step) {first, last, step, 0, 0, 0}
#define COUNTED_KEYS(at) {0, 0, 0, at, 0, 0}
#define COUNTED_PAIRS(at) {0, 0, 0, at, 1, 0}
#define NO_KEYS KEYS(0, 0, 0)
#define ONE_KEY KEYS(1, 1, 1)
#define KEY_AND_MEMBER(at) {1, 1, 1, 0, 0, at}
#define TWO_KEYS KEYS(1, 2, 1)
#define ALL_KEYS KEYS(1, -1, 1)
// clang-format on

struct command {
    const char *name; /* in lower case */
    void (*run)(struct call *call);
    int arity; /* arguments with the name; if negative, that many or more */
    unsigned flags;
    struct key_range keys;
    /* The arguments: `name`, `TOKEN`, `[optional]`, `<a | b>`, and `x [x ...]` for repeats. */
    const char *syntax;
    const char *summary;
};

/* A file's commands. A row named "config|get" is a subcommand, and comes after its container's
 * row, whose `run` may be NULL. */
struct command_family {
    const char *group; /* as in COMMAND DOCS */
    const struct command *rows;
    size_t count;
};

#define COMMAND_FAMILY(name, group, rows)                                                          \
    const struct command_family name = {group, rows, LENGTH_OF(rows)}
