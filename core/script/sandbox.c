#include "core/script/sandbox.h"

#include <lualib.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/script/run.h"

extern const char sandbox_source[];
__asm__(".pushsection .rodata\n"
        ".globl sandbox_source\n"
        "sandbox_source:\n"
        ".incbin \"core/script/sandbox.lua\"\n"
        ".byte 0\n"
        ".popsection");

static int load_string(lua_State *lua)
{
    struct bytes source = check_bytes(lua, 1);

    if (interpreter_compile(lua, source, luaL_optstring(lua, 2, source.data)))
        return 1;
    lua_pushnil(lua);
    lua_insert(lua, -2);
    return 2;
}

/* A seed gives the numbers that it gives in Redis, and lasts until the script ends. */
static int seed_random(lua_State *lua)
{
    struct run *run = interpreter_of(lua)->run;
    uint32_t seed = (uint32_t)luaL_checkinteger(lua, 1);

    memcpy(run->seed, (unsigned short[]){0x330e, (uint16_t)seed, (uint16_t)(seed >> 16)},
           sizeof run->seed);
    run->seeded = true;
    return 0;
}

static double random_fraction(struct run *run)
{
    uint64_t drawn =
        run->seeded ? (uint64_t)nrand48(run->seed) : random_next(&run->call->server->store.random);

    return (double)(drawn % INT32_MAX) / INT32_MAX;
}

static int draw_random(lua_State *lua)
{
    double fraction = random_fraction(interpreter_of(lua)->run);
    int count = lua_gettop(lua);

    if (count > 2)
        return luaL_error(lua, "wrong number of arguments");
    if (!count) {
        lua_pushnumber(lua, fraction);
        return 1;
    }

    double low = count == 2 ? trunc(luaL_checknumber(lua, 1)) : 1;
    double high = trunc(luaL_checknumber(lua, count));
    luaL_argcheck(lua, low <= high, count, "interval is empty");
    lua_pushnumber(lua, floor(fraction * (high - low + 1)) + low);
    return 1;
}

void sandbox_open(lua_State *lua)
{
    static const lua_CFunction standard[] = {luaopen_base, luaopen_string, luaopen_table,
                                             luaopen_math, luaopen_bit};
    static const luaL_Reg ours[] = {
        {"redis", library_redis},       {"cjson", library_cjson},
        {"cmsgpack", library_cmsgpack}, {"struct", library_struct},
        {"loadstring", load_string},    {"randomseed", seed_random},
        {"random", draw_random},        {0},
    };

    for (size_t i = 0; i < LENGTH_OF(standard); i++) {
        lua_pushcfunction(lua, standard[i]);
        lua_call(lua, 0, 0);
    }
    if (luaL_loadbuffer(lua, sandbox_source, strlen(sandbox_source), "=sandbox") != 0)
        memory_exhausted();
    lua_newtable(lua);
    luaL_setfuncs(lua, ours, 0);
    lua_call(lua, 1, 2);
    /* Whatever is compiled from now on gets the read-only view for its globals. */
    lua_replace(lua, LUA_GLOBALSINDEX);
}

static void set_list(lua_State *lua, const char *name, const struct bytes *words, size_t count)
{
    lua_createtable(lua, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        push_bytes(lua, words[i]);
        lua_rawseti(lua, -2, (int)i + 1);
    }
    lua_setfield(lua, STACK_GLOBALS, name);
}

void sandbox_set_arguments(lua_State *lua, const struct bytes *words, size_t keys, size_t others)
{
    set_list(lua, "KEYS", words, keys);
    set_list(lua, "ARGV", words + keys, others);
}

void sandbox_forget_arguments(lua_State *lua)
{
    set_list(lua, "KEYS", NULL, 0);
    set_list(lua, "ARGV", NULL, 0);
}
