/* What a running command has to work with.
 *
 * A helper that returns bool has replied with an error when it returns false, and the command then
 * just returns. A command checks all that it can before it changes anything. */
#pragma once

#include "core/changes.h"
#include "core/commands/command.h"
#include "core/server.h"

struct call {
    struct server *server;
    struct client *client;
    struct reply *reply;
    struct keyspace *space; /* the client's database */
    struct verb *verb;
    size_t argc;
    const struct bytes *argv; /* valid until the command returns */
    bool stated;              /* its effects, so it is not propagated as it came */
};

/* ---- Keys. One that has expired is deleted, and found absent. ---- */

/* `entry` is NULL if the key is absent. Looking counts as a keyspace hit or miss, so a command
 * looks at what it reads and finds what it writes. */
struct key call_find(struct call *call, struct bytes name);
struct key call_look(struct call *call, struct bytes name);
/* Looks without making the key count as used. */
struct key call_peek(struct call *call, struct bytes name);
/* Nor is this a hit or a miss, so a tool that surveys the keys leaves no trace. NULL if absent. */
const struct entry *call_inspect(struct call *call, struct bytes name);

/* False if the key is present with another type. */
bool call_check_type(struct call *call, const struct key *key, enum value_type type);
/* Finding or looking, and then that check. */
bool call_write(struct call *call, struct bytes name, enum value_type type, struct key *key);
bool call_read(struct call *call, struct bytes name, enum value_type type, struct key *key);
/* For a command that leaves out expired fields by itself. See veil.h. */
bool call_read_unveiled(struct call *call, struct bytes name, enum value_type type,
                        struct key *key);

/* Counts as a use of the key, even for a NO-TOUCH client. */
void call_touch(const struct call *call, struct entry *entry);

/* For a loop over the keys at `argv[first]`, `argv[first + step]` and so on. Called with each
 * index `i` in turn, it starts fetching a batch of them now and then. */
void call_prefetch(const struct call *call, size_t first, size_t step, size_t i);

/* Must follow every change to a key. */
static inline void call_changed(struct call *call, struct key *key, enum event_class class,
                                const char *event)
{
    changes_announce(call->server, key, class, event);
}

/* Deletes a key that is present, and announces it. */
void call_delete(struct call *call, struct key *key);

/* Propagates an effect on the client's database in place of the command. See propagate.h. */
static inline void call_state(struct call *call, size_t argc, const struct bytes *argv)
{
    call->stated = true;
    if (call->server->propagation.open)
        propagate(call->server, call->space, argc, argv);
}

/* Whether it is worth working out what to state. */
static inline bool call_is_propagated(const struct call *call)
{
    return call->server->propagation.open;
}

/* ---- Arguments ---- */

bool call_integer(struct call *call, struct bytes argument, int64_t *value);
/* `error` replaces the usual messages, unless it is NULL. */
bool call_integer_in(struct call *call, struct bytes argument, int64_t min, int64_t max,
                     const char *error, int64_t *value);
bool call_database(struct call *call, struct bytes argument, size_t *database);

/* Whether a glob pattern is cheap enough to match. */
bool call_pattern(struct call *call, struct bytes pattern);

/* Whether a string may grow to `offset + length`. */
bool call_string_fits(struct call *call, uint64_t offset, size_t length);
int64_t call_longest_string(const struct call *call);

/* A copy of the request, or NULL with an error replied. */
struct saved_request *call_save(struct call *call);

/* ---- Errors. All return false. ---- */

static inline bool call_fail(struct call *call, const char *error)
{
    reply_error(call->reply, "%s", error);
    return false;
}

static inline bool call_fail_syntax(struct call *call)
{
    return call_fail(call, "ERR syntax error");
}

bool call_fail_arity(struct call *call);
/* The subcommand is unknown, or has more arguments than it takes. */
bool call_fail_subcommand(struct call *call);
/* One large allocation failed. */
bool call_fail_memory(struct call *call);

/* The HELP subcommand of any container. */
void call_help(struct call *call);
// clang-format off
#define HELP_ROW(container) {container "|help", call_help, 2, 0, NO_KEYS, "", "Lists the subcommands."}
// clang-format on
