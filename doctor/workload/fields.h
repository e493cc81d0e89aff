/* The fields of the table that is a step's second argument. One out of range raises an error. */
#pragma once

#include <lua.h>

#include "doctor/workload/bulk.h"

enum {
    FIELD_RATE_MAX = 1000000000,
    FIELD_ZIPF_MAX = 4,
};

double field_number(lua_State *lua, const char *name, double min, double max);
uint32_t field_integer(lua_State *lua, const char *name, uint32_t min, uint32_t max);

/* From `min`, `max`, `median` and `sigma`, none of them above `limit`. */
struct sizes field_sizes(lua_State *lua, uint32_t limit);

/* From `from`, `to`, `every` and `fraction`, among `count` numbers. */
struct selection field_selection(lua_State *lua, uint32_t count);
