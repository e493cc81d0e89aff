/* Between replies and Lua's values. */
#pragma once

#include "core/reply.h"
#include "core/script/interpreter.h"

/* A field of an error's table: INFO errorstats has counted it already. */
#define ERROR_COUNTED "ignore_error_stats_update"

/* Pushes the value of a command's reply, which is taken to be whole and well formed. */
void convert_to_lua(lua_State *lua, struct bytes reply);

/* Pops a value, and replies with it. `booleans` says whether the script has asked for RESP3's. A
 * value that is too deep or too large abandons the script, with the reply unfinished. */
void convert_to_reply(lua_State *lua, struct reply *reply, bool booleans);

/* Pops a value, and pushes a table that has it under `name`. */
void convert_wrap(lua_State *lua, const char *name);

/* If the table on top has a field `name` of that type, pushes it. No metatable is asked. */
bool convert_field(lua_State *lua, const char *name, int type);

/* Whether the number is a whole one that fits. */
static inline bool convert_integer(double number, int64_t *integer)
{
    *integer = number >= -0x1p63 && number < 0x1p63 ? (int64_t)number : INT64_MIN;
    return (double)*integer == number;
}
