/* What a script can reach. sandbox.lua chooses from Lua's libraries and from ours, which are
 * declared here, and makes all of it read-only. */
#pragma once

#include "core/script/interpreter.h"

/* Prepares a new state, and leaves STACK_GLOBALS on its stack. */
void sandbox_open(lua_State *lua);

/* Set KEYS and ARGV, and let go of them. */
void sandbox_set_arguments(lua_State *lua, const struct bytes *words, size_t keys, size_t others);
void sandbox_forget_arguments(lua_State *lua);

/* Each pushes a table. */
int library_redis(lua_State *lua);
int library_cjson(lua_State *lua);
int library_cmsgpack(lua_State *lua);
int library_struct(lua_State *lua);
