/*
 * The C functions that the prelude builds on. Each finds the run in its first upvalue.
 *
 * A Lua error unwinds through the step that raised it, so a step holds nothing that the garbage
 * collector or the run would not free.
 */
#pragma once

#include <lauxlib.h>
#include <sched.h>

#include "doctor/workload/instance.h"
#include "doctor/workload/visit.h"
#include "doctor/workload/workload.h"

struct run {
    const struct observer *observer;
    const struct workload *workload;
    const char *program;
    struct target target;
    struct instance server; /* if the target is private, */
    struct visit visit;     /* and if it is not */
    struct link *link;      /* of either */
    pid_t pid;              /* 0 if the server is on another machine */
    bool has_server;        /* false only after a restart that failed */
    uint64_t random;        /* seeds each keyset, selection and traffic in turn */
    cpu_set_t allowed;      /* the runner's CPUs before any pinning */
    struct error error;
};

/* Starts or visits the run's server, and tells the observer where it is. */
bool run_start_server(struct run *run, struct error *error);
/* False if someone else's server could not be tidied up. */
bool run_leave_server(struct run *run, struct error *error);

/* Each adds its steps to the table on top of the stack. */
void server_steps_register(lua_State *lua, struct run *run);
void report_steps_register(lua_State *lua, struct run *run);
void key_steps_register(lua_State *lua, struct run *run);
void batch_steps_register(lua_State *lua, struct run *run);
void doctor_steps_register(lua_State *lua, struct run *run);

static inline void steps_register(lua_State *lua, struct run *run, const luaL_Reg *steps)
{
    lua_pushlightuserdata(lua, run);
    luaL_setfuncs(lua, steps, 1);
}

static inline struct run *step_run(lua_State *lua)
{
    struct run *run = lua_touserdata(lua, lua_upvalueindex(1));
    if (!run->has_server)
        luaL_error(lua, "the server is gone");
    if (!target_is_open(&run->target, &run->error))
        luaL_error(lua, "%s", run->error.text);
    return run;
}

/* Raises the run's error. */
static inline int step_fail(lua_State *lua)
{
    lua_pushstring(lua, step_run(lua)->error.text);
    return lua_error(lua);
}

/* Sets a field of the table on top of the stack. */
static inline void step_set_number(lua_State *lua, const char *name, double value)
{
    lua_pushnumber(lua, value);
    lua_setfield(lua, -2, name);
}
