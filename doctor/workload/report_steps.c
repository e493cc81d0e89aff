/* Steps that tell the observer what a script found. */
#include <math.h>
#include <string.h>

#include "doctor/workload/steps.h"

/* identify(server) */
static int step_identify(lua_State *lua)
{
    const struct observer *observer = step_run(lua)->observer;
    if (observer->identified)
        observer->identified(observer->context, luaL_checkstring(lua, 1));
    return 0;
}

/* say(text) */
static int step_say(lua_State *lua)
{
    const struct observer *observer = step_run(lua)->observer;
    if (observer->said)
        observer->said(observer->context, luaL_checkstring(lua, 1));
    return 0;
}

/* skip(reason) */
static int step_skip(lua_State *lua)
{
    const struct observer *observer = step_run(lua)->observer;
    if (!observer->skipped)
        return luaL_error(lua, "%s", luaL_checkstring(lua, 1));
    observer->skipped(observer->context, luaL_checkstring(lua, 1));
    return 0;
}

/* record(name, value, unit?, better?) */
static int step_record(lua_State *lua)
{
    const struct observer *observer = step_run(lua)->observer;
    const struct measurement figure = {
        .name = luaL_checkstring(lua, 1),
        .value = luaL_checknumber(lua, 2),
        .unit = luaL_optstring(lua, 3, ""),
        .better = luaL_optstring(lua, 4, NULL),
    };
    luaL_argcheck(lua, isfinite(figure.value), 2, "must be finite");
    if (figure.better && strcmp(figure.better, "lower") != 0 &&
        strcmp(figure.better, "higher") != 0)
        return luaL_argerror(lua, 4, "must be 'lower' or 'higher'");
    if (observer->recorded)
        observer->recorded(observer->context, &figure);
    return 0;
}

/* check(name, expected, measured, line, met) */
static int step_check(lua_State *lua)
{
    const struct observer *observer = step_run(lua)->observer;
    const struct expectation expectation = {
        .name = luaL_checkstring(lua, 1),
        .expected = luaL_checkstring(lua, 2),
        .measured = luaL_checkstring(lua, 3),
        .line = luaL_checkint(lua, 4),
        .met = lua_toboolean(lua, 5),
    };
    if (observer->checked)
        observer->checked(observer->context, &expectation);
    return 0;
}

void report_steps_register(lua_State *lua, struct run *run)
{
    static const luaL_Reg steps[] = {
        {"identify", step_identify}, {"say", step_say},   {"record", step_record},
        {"check", step_check},       {"skip", step_skip}, {NULL, NULL},
    };
    steps_register(lua, run, steps);
}
