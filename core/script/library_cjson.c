/* The table `cjson`: lua-cjson, behind checks.
 *
 * That library allocates outside the interpreter's count, measures its buffers in `int`, ends the
 * process if it runs out of memory, and recurses as deep as it is told. So each job is weighed
 * first. Its settings belong to an instance, and a script that changes any gets one of its own. */
#include <lua.h>
#include <lua5.1/lua-cjson.h>

#include "core/script/run.h"
#include "core/script/sandbox.h"

enum {
    DEPTH_LIMIT = 1000,
    /* An escape makes six bytes of one, and the result must stay below 2 GB. */
    TEXT_LIMIT = 256 << 20,
    /* Generous sizes: of a value as JSON without its text, and of a table or an element in Lua. */
    ENCODED_VALUE_BYTES = 32,
    DECODED_VALUE_BYTES = 96,
    /* Less text than this cannot decode into much. */
    SHORT_TEXT = 16 << 10,
};

/* The upvalues of each function. */
#define INSTANCES lua_upvalueindex(1)
#define NAME lua_upvalueindex(2)

enum instance {
    SHARED = 1,
    PRIVATE,
};

static void push_instance(lua_State *lua)
{
    lua_pushcfunction(lua, luaopen_cjson);
    lua_call(lua, 0, 1);
    /* It would otherwise hold on to room for the longest text so far. */
    lua_getfield(lua, -1, "encode_keep_buffer");
    lua_pushboolean(lua, false);
    lua_call(lua, 1, 0);
}

/* Passes the arguments to the instance's function of the same name. */
static int forward(lua_State *lua, size_t bytes)
{
    lua_rawgeti(lua, INSTANCES, interpreter_of(lua)->run->tuned_json ? PRIVATE : SHARED);
    lua_pushvalue(lua, NAME);
    lua_rawget(lua, -2);
    lua_insert(lua, 1);
    lua_pop(lua, 1);
    interpreter_reserve(lua, bytes);

    int status = lua_pcall(lua, lua_gettop(lua) - 1, LUA_MULTRET, 0);
    interpreter_release(lua);
    return status ? luaL_error(lua, "%s", lua_tostring(lua, -1)) : lua_gettop(lua);
}

/* Adds the value at `index` to `bytes`. */
static void weigh(lua_State *lua, int index, int depth, size_t *bytes)
{
    int type = lua_type(lua, index);

    *bytes += ENCODED_VALUE_BYTES + (type == LUA_TSTRING ? lua_objlen(lua, index) : 0);
    if (*bytes > TEXT_LIMIT)
        luaL_error(lua, "Cannot serialise, the value is too large");
    if (type != LUA_TTABLE)
        return;
    if (depth > DEPTH_LIMIT || !lua_checkstack(lua, 3))
        luaL_error(lua, "Cannot serialise, excessive nesting (%d)", depth);

    int key = lua_gettop(lua) + 1;
    for (lua_pushnil(lua); lua_next(lua, index); lua_pop(lua, 1)) {
        *bytes += lua_type(lua, key) == LUA_TSTRING ? lua_objlen(lua, key) : 0;
        weigh(lua, key + 1, depth + 1, bytes);
    }
}

static int encode(lua_State *lua)
{
    size_t bytes = 0;

    luaL_argcheck(lua, lua_gettop(lua) == 1, 1, "expected 1 argument");
    weigh(lua, 1, 1, &bytes);
    return forward(lua, bytes);
}

static int decode(lua_State *lua)
{
    luaL_argcheck(lua, lua_gettop(lua) == 1, 1, "expected 1 argument");

    struct bytes text = check_bytes(lua, 1);
    size_t values = 0;
    luaL_argcheck(lua, text.len <= TEXT_LIMIT, 1, "the text is too long");
    for (size_t i = SHORT_TEXT; i < text.len; i++)
        values += text.data[i] == ',' || text.data[i] == '[' || text.data[i] == '{';
    return forward(lua, text.len + values * DECODED_VALUE_BYTES);
}

static int tune(lua_State *lua)
{
    struct run *run = interpreter_of(lua)->run;

    if (lua_gettop(lua) && !run->tuned_json) {
        push_instance(lua);
        lua_rawseti(lua, INSTANCES, PRIVATE);
        run->tuned_json = true;
    }
    return forward(lua, 0);
}

static int tune_depth(lua_State *lua)
{
    if (lua_tonumber(lua, 1) > DEPTH_LIMIT) {
        lua_pushinteger(lua, DEPTH_LIMIT);
        lua_replace(lua, 1);
    }
    return tune(lua);
}

/* With a high ratio, or none, one element at a huge index would be padded with nulls. */
static int tune_sparse(lua_State *lua)
{
    double ratio = luaL_optnumber(lua, 2, 1);

    luaL_argcheck(lua, ratio >= 1 && ratio <= 10, 2, "the ratio must be between 1 and 10");
    luaL_argcheck(lua, luaL_optnumber(lua, 3, 0) <= 10, 3, "the safe length must be at most 10");
    return tune(lua);
}

static int keep_no_buffer(lua_State *lua)
{
    lua_pushboolean(lua, false);
    return 1;
}

int library_cjson(lua_State *lua)
{
    static const luaL_Reg functions[] = {
        {"encode", encode},
        {"decode", decode},
        {"encode_invalid_numbers", tune},
        {"decode_invalid_numbers", tune},
        {"encode_number_precision", tune},
        {"encode_max_depth", tune_depth},
        {"decode_max_depth", tune_depth},
        {"encode_sparse_array", tune_sparse},
        {"encode_keep_buffer", keep_no_buffer},
    };
    static const char *const constants[] = {"null", "_NAME", "_VERSION"};
    enum {
        INSTANCE = 1,
        ALL_INSTANCES,
        LIBRARY,
    };

    push_instance(lua);
    lua_newtable(lua);
    lua_pushvalue(lua, INSTANCE);
    lua_rawseti(lua, ALL_INSTANCES, SHARED);
    lua_newtable(lua);
    for (size_t i = 0; i < LENGTH_OF(functions); i++) {
        lua_pushvalue(lua, ALL_INSTANCES);
        lua_pushstring(lua, functions[i].name);
        lua_pushcclosure(lua, functions[i].func, 2);
        lua_setfield(lua, LIBRARY, functions[i].name);
    }
    for (size_t i = 0; i < LENGTH_OF(constants); i++) {
        lua_getfield(lua, INSTANCE, constants[i]);
        lua_setfield(lua, LIBRARY, constants[i]);
    }
    return 1;
}
