/* All commands, found by name, with their statistics. */
#pragma once

#include "core/commands/command.h"
#include "defrag/heap.h"

struct command_stats {
    uint64_t calls;
    int64_t ns;
    uint64_t rejected; /* before they ran */
    uint64_t failed;
};

/* A command as one server has it. */
struct verb {
    const struct command *row;
    const char *group;
    size_t name_len;
    size_t subcommands; /* they are the verbs that follow */
    struct verb *container;
    bool reads_value;  /* and not only the key */
    bool names_fields; /* after its key come all the fields that it reads or changes, if any */
    struct command_stats stats;
};

enum {
    REGISTRY_INDEX_SIZE = 1024
};

struct registry {
    struct verb *verbs;
    size_t count;
    struct verb *index[REGISTRY_INDEX_SIZE]; /* open addressing; holds no subcommands */
};

void registry_init(struct registry *registry, struct heap *heap);
void registry_free(struct registry *registry, struct heap *heap);
void registry_reset_stats(struct registry *registry);

/* Letter case does not matter. NULL if there is none. */
struct verb *registry_find(const struct registry *registry, struct bytes name);
struct verb *verb_find_subcommand(struct verb *container, struct bytes name);

/* The subcommand that a request names, or else its command, or NULL. */
struct verb *registry_resolve(const struct registry *registry, size_t argc,
                              const struct bytes *argv);

bool verb_takes(const struct verb *verb, size_t argc);

/* A run of arguments that are keys. */
struct key_run {
    size_t first;
    size_t count;
    size_t step;
};

/* The keys of a request of the right arity. A count that is not a fitting number gives no keys. */
struct key_run verb_fixed_keys(const struct verb *verb, size_t argc);
struct key_run verb_counted_keys(const struct verb *verb, size_t argc, const struct bytes *argv);
