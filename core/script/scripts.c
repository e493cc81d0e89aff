#include "core/script/scripts.h"

#include "core/script/shebang.h"
#include "core/server.h"

void scripts_init(struct server *server)
{
    struct scripts *scripts = &server->scripts;

    script_cache_init(&scripts->cache, &server->store);
    scripts->interpreter.heap = server->heap;
    scripts->client = (struct client){
        .reply.buffer.heap = server->heap,
        .authenticated = true,
        .origin = {.fd = -1, .address = "lua", .server_address = ""},
    };
}

void scripts_flush(struct scripts *scripts)
{
    script_cache_clear(&scripts->cache);
    interpreter_close(&scripts->interpreter);
    buffer_free(&scripts->client.reply.buffer);
}

bool scripts_push(lua_State *lua, struct script *script)
{
    uint64_t generation = interpreter_of(lua)->generation;

    if (script->generation != generation) {
        struct bytes source = shebang_skip((struct bytes){script->source, script->length});

        if (!interpreter_compile(lua, source, SCRIPT_CHUNK_NAME))
            return false;
        script->function = luaL_ref(lua, LUA_REGISTRYINDEX);
        script->generation = generation;
    }
    lua_rawgeti(lua, LUA_REGISTRYINDEX, script->function);
    return true;
}

struct lesson {
    struct script *script;
    struct reply *reply;
    bool learnt;
};

static void compile(lua_State *lua, void *context)
{
    struct lesson *lesson = context;

    lesson->learnt = scripts_push(lua, lesson->script);
    if (!lesson->learnt)
        reply_error(lesson->reply, "ERR Error compiling script (new function): %s",
                    lua_tostring(lua, -1));
}

static void forget(struct scripts *scripts, struct script *script)
{
    if (scripts->interpreter.lua && script->generation == scripts->interpreter.generation)
        luaL_unref(scripts->interpreter.lua, LUA_REGISTRYINDEX, script->function);
    script_cache_remove(&scripts->cache, script);
}

static struct script *add(struct scripts *scripts, const char *sha, struct bytes source,
                          struct reply *reply)
{
    struct lesson lesson = {.reply = reply};
    unsigned flags;

    if (!shebang_parse(source, &flags, reply))
        return NULL;
    lesson.script = script_cache_add(&scripts->cache, sha, source);
    if (!lesson.script) {
        reply_error(reply, "OOM not enough memory for this script");
        return NULL;
    }
    lesson.script->flags = flags;

    const char *verdict = interpreter_enter(&scripts->interpreter, compile, &lesson);
    if (verdict)
        reply_error(reply, "%s", verdict);
    if (lesson.learnt)
        return lesson.script;
    forget(scripts, lesson.script);
    return NULL;
}

struct script *scripts_learn(struct server *server, struct bytes source, bool keep,
                             struct reply *reply)
{
    struct scripts *scripts = &server->scripts;
    size_t limit = scripts->interpreter.limit;
    char sha[SHA_DIGITS];

    script_digest(source, sha);

    struct script *script = script_cache_find(&scripts->cache, (struct bytes){sha, sizeof sha});
    if (keep && !(script && script->kept) && scripts->cache.kept_bytes + source.len > limit) {
        reply_error(reply, "OOM loaded scripts would exceed 'lua-memory-limit'. Use SCRIPT FLUSH.");
        return NULL;
    }
    if (!script)
        script = add(scripts, sha, source, reply);
    if (!script)
        return NULL;
    script_cache_touch(&scripts->cache, script);
    if (keep)
        script_cache_keep(&scripts->cache, script);
    for (struct script *old; (old = script_cache_surplus(&scripts->cache, limit));) {
        forget(scripts, old);
        server->stats.evicted_scripts++;
    }
    return script;
}
