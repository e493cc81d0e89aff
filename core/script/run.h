/* One run of a script: whether it may start, the commands that it calls, its reply, and what
 * happens when it takes too long. */
#pragma once

#include "core/commands/call.h"

struct run {
    struct call *call; /* the EVAL */
    struct script *script;
    struct client *client; /* the scripts' own */
    size_t keys;
    bool read_only;
    bool wrote;
    const char *sentence; /* the error with which it is to be stopped, or NULL */

    int64_t time;      /* what TIME says all through it, in Unix nanoseconds */
    int64_t next_look; /* the stopwatch's reading at which other clients get a turn */
    const char *stack_top;
    int line; /* of its error, or 0 if that is unknown */

    /* What the libraries remember until it ends. */
    bool tuned_json;
    bool seeded;
    unsigned short seed[3];
};

/* Runs the script on the arguments from the fourth on, of which the first `keys` are keys, and
 * replies. */
void run_script(struct call *call, struct script *script, size_t keys, bool read_only);

/* Runs a command for the script, or refuses it. The reply lasts until the next. */
struct bytes run_command(lua_State *lua, size_t argc, const struct bytes *argv);

/* Has the running script stopped. Returns NULL, or the error that says why it cannot be. */
const char *run_kill(struct server *server);

/* Whether another client's command may run while a script is busy. If not, it has been given
 * -BUSY. */
bool run_admits_other(struct call *call);
