#include "doctor/workload/fields.h"

#include <math.h>

#include "doctor/workload/random.h"
#include "doctor/workload/steps.h"

enum {
    SIGMA_MAX = 10
};

double field_number(lua_State *lua, const char *name, double min, double max)
{
    luaL_checktype(lua, 2, LUA_TTABLE);
    lua_getfield(lua, 2, name);
    double value = lua_tonumber(lua, -1);
    if (lua_type(lua, -1) != LUA_TNUMBER || !(value >= min && value <= max))
        luaL_error(lua, "'%s' must be a number from %f to %f", name, min, max);
    lua_pop(lua, 1);
    return value;
}

uint32_t field_integer(lua_State *lua, const char *name, uint32_t min, uint32_t max)
{
    double value = field_number(lua, name, min, max);
    if (value != floor(value))
        luaL_error(lua, "'%s' must be a whole number", name);
    return (uint32_t)value;
}

struct sizes field_sizes(lua_State *lua, uint32_t limit)
{
    struct sizes sizes = {.min = field_integer(lua, "min", 0, limit)};
    sizes.max = field_integer(lua, "max", sizes.min, limit);
    sizes.median = field_number(lua, "median", sizes.min, sizes.max);
    sizes.sigma = field_number(lua, "sigma", 0, SIGMA_MAX);
    return sizes;
}

struct selection field_selection(lua_State *lua, uint32_t count)
{
    /* Lua counts from 1, and includes the end of a range. */
    return (struct selection){
        .from = field_integer(lua, "from", 1, count) - 1,
        .to = field_integer(lua, "to", 0, count),
        .every = field_integer(lua, "every", 1, KEYSET_COUNT_MAX),
        .fraction = field_number(lua, "fraction", 0, 1),
        .seed = random_next(&step_run(lua)->random),
    };
}
