/*
 * Runs a Lua workload against a server. docs/workloads.md describes the language.
 *
 *   workload.c      the run: start the server, load the prelude and the script, clean up
 *   prelude.lua     what a script sees, built on the steps; keys.lua, defrag.lua and
 *                   visit.lua are parts of it
 *   *_steps.c       the steps: Lua's way into the modules below
 *   bulk, traffic   many operations now, or a stream of them in the background
 *   pipeline        the connection under both, which checks replies against a keyset
 *   batch           any command, many times over, from a template
 *   wire            fast RESP, under pipelines and batches
 *   instance, visit the server: a private one, or someone else's; a guard cleans up after either
 *
 * Nothing here prints. What happens goes to an observer, which decides how to show it.
 */
#pragma once

#include <stdint.h>

#include "doctor/collect/address.h"

struct workload {
    const char *name; /* in messages, before a line number */
    const char *source;
    uint64_t seed;
    double scale;
    char *const *settings;       /* "name=value", NULL-terminated */
    char *const *server_options; /* NULL-terminated */
    bool pinned;                 /* a private server gets a core of its own */

    const struct address *running; /* a server to use instead of starting one, or NULL */
    bool allow_keys;               /* even if it holds keys */
};

struct measurement {
    const char *name;
    double value; /* finite */
    const char *unit;
    const char *better; /* "lower", "higher", or NULL if it is not a score */
};

struct expectation {
    const char *name;
    const char *expected, *measured;
    int line; /* of the script */
    bool met;
};

/* The strings last only for the call, and may come from the server: escape them. Any of the
 * functions may be NULL. */
struct observer {
    void *context;
    void (*serving)(void *context, const struct address *address); /* first, and after a restart */
    void (*leaving)(void *context); /* after each of those: end any thread that it started */
    void (*identified)(void *context, const char *server); /* its name and version */
    void (*said)(void *context, const char *text);
    void (*skipped)(void *context, const char *reason); /* the script ends, unfit for the server */
    void (*recorded)(void *context, const struct measurement *figure);
    void (*checked)(void *context, const struct expectation *expectation);
};

/*
 * Starts `program`, runs the workload on it, and removes it; or visits the running server.
 * False if the workload could not run; an expectation that is not met is only news for the
 * observer. The caller ignores SIGPIPE.
 */
bool workload_run(const struct workload *workload, const char *program,
                  const struct observer *observer, struct error *error);
