#include "doctor/workload/workload.h"

#include <lualib.h>
#include <string.h>

#include "doctor/workload/catalog.h"
#include "doctor/workload/steps.h"

static bool fail_with_lua_error(lua_State *lua, struct error *error)
{
    const char *message = lua_tostring(lua, -1);
    return error_set(error, "%s", message ? message : "the script raised an error");
}

/* Leaves the compiled chunk on the stack. */
static bool compile(lua_State *lua, const char *name, const char *source, struct error *error)
{
    const char *chunk_name = lua_pushfstring(lua, "@%s", name);
    if (luaL_loadbufferx(lua, source, strlen(source), chunk_name, "t") != 0)
        return fail_with_lua_error(lua, error);
    lua_remove(lua, -2);
    return true;
}

static void push_steps(lua_State *lua, struct run *run)
{
    lua_newtable(lua);
    server_steps_register(lua, run);
    report_steps_register(lua, run);
    key_steps_register(lua, run);
    batch_steps_register(lua, run);
}

static void push_request(lua_State *lua, const struct workload *workload)
{
    lua_newtable(lua);
    step_set_number(lua, "seed", (double)workload->seed);
    step_set_number(lua, "scale", workload->scale);
    lua_newtable(lua);
    for (int i = 0; workload->settings[i]; i++) {
        lua_pushstring(lua, workload->settings[i]);
        lua_rawseti(lua, -2, i + 1);
    }
    lua_setfield(lua, -2, "settings");
}

/* Calls the prelude with its defrag part, the script, the steps and the request. */
static bool interpret(lua_State *lua, const struct workload *workload, struct run *run,
                      struct error *error)
{
    luaL_openlibs(lua);
    if (!compile(lua, "prelude", catalog_prelude, error) ||
        !compile(lua, "prelude", catalog_defrag, error) ||
        !compile(lua, workload->name, workload->source, error))
        return false;
    push_steps(lua, run);
    push_request(lua, workload);
    if (lua_pcall(lua, 4, 0, 0) == 0)
        return true;

    fail_with_lua_error(lua, error);
    if (run->has_server)
        instance_explain(&run->server, error);
    return false;
}

bool workload_run(const struct workload *workload, const char *program,
                  const struct observer *observer, struct error *error)
{
    struct run run = {
        .observer = observer, .workload = workload, .program = program, .random = workload->seed};
    sched_getaffinity(0, sizeof run.allowed, &run.allowed);
    if (!run_start_server(&run, error))
        return false;

    lua_State *lua = luaL_newstate();
    bool ran = lua ? interpret(lua, workload, &run, error) : error_set(error, "out of memory");
    if (lua)
        lua_close(lua); /* stops any traffic that the script left running */
    if (run.has_server)
        instance_stop(&run.server);
    sched_setaffinity(0, sizeof run.allowed, &run.allowed);
    return ran;
}
