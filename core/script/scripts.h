/* All that a server keeps for scripts. */
#pragma once

#include "core/client.h"
#include "core/script/cache.h"
#include "core/script/interpreter.h"

/* What errors call a script. */
#define SCRIPT_CHUNK_NAME "@user_script"

struct server;

struct scripts {
    struct script_cache cache;
    struct interpreter interpreter;
    struct client client; /* runs their commands; it is on no list */

    /* Eviction could not make room before the script, and none takes place inside one. */
    bool short_of_memory;
    /* A script has run past busy-reply-threshold, and now and then calls `interlude`, in which the
     * network answers other clients. The Unix time stands still, and no timer runs. */
    bool busy;
    void (*interlude)(void *context);
    void *interlude_context;
};

void scripts_init(struct server *server);
/* Forgets every script, and gives back all memory. */
void scripts_flush(struct scripts *scripts);

/* Finds the script, or compiles and adds it. NULL, with an error replied, if that fails. */
struct script *scripts_learn(struct server *server, struct bytes source, bool keep,
                             struct reply *reply);

/* Pushes the script's function, or returns false and pushes the compiler's message. */
bool scripts_push(lua_State *lua, struct script *script);
