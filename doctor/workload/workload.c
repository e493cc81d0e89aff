#include "doctor/workload/workload.h"

#include <lualib.h>
#include <stdio.h>
#include <string.h>

#include "doctor/workload/affinity.h"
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
    doctor_steps_register(lua, run);
}

static void push_request(lua_State *lua, const struct run *run)
{
    const struct workload *workload = run->workload;

    lua_newtable(lua);
    step_set_number(lua, "seed", (double)workload->seed);
    step_set_number(lua, "scale", workload->scale);
    lua_newtable(lua);
    for (int i = 0; workload->settings[i]; i++) {
        lua_pushstring(lua, workload->settings[i]);
        lua_rawseti(lua, -2, i + 1);
    }
    lua_setfield(lua, -2, "settings");
    if (run->target.is_private)
        return;
    lua_newtable(lua);
    lua_pushstring(lua, run->visit.prefix);
    lua_setfield(lua, -2, "prefix");
    step_set_number(lua, "foreign_keys", run->visit.foreign_keys);
    lua_setfield(lua, -2, "visit");
}

/* Calls the prelude with its parts, the script, the steps and the request. */
static bool interpret(lua_State *lua, const struct workload *workload, struct run *run,
                      struct error *error)
{
    luaL_openlibs(lua);
    if (!compile(lua, "prelude", catalog_prelude, error) ||
        !compile(lua, "prelude", catalog_keys, error) ||
        !compile(lua, "prelude", catalog_defrag, error) ||
        !compile(lua, "prelude", catalog_visit, error) ||
        !compile(lua, workload->name, workload->source, error))
        return false;
    push_steps(lua, run);
    push_request(lua, run);
    if (lua_pcall(lua, 6, 0, 0) == 0)
        return true;

    fail_with_lua_error(lua, error);
    if (run->has_server && run->target.is_private)
        instance_explain(&run->server, error);
    return false;
}

static bool start_private(struct run *run, struct error *error)
{
    if (!instance_start(&run->server, run->program, run->workload->server_options, error))
        return false;
    run->link = run->server.link;
    run->pid = run->server.pid;
    run->target.is_private = true;
    address_init(&run->target.address);
    snprintf(run->target.address.path, sizeof run->target.address.path, "%s",
             run->server.socket_path);
    if (run->workload->pinned)
        affinity_separate(&run->allowed, run->pid);
    return true;
}

static bool start_visit(struct run *run, struct error *error)
{
    run->target.address = *run->workload->running;
    if (!visit_begin(&run->visit, &run->target, run->workload->allow_keys, error))
        return false;
    run->link = run->visit.link;
    run->pid = run->visit.pid;
    return true;
}

bool run_start_server(struct run *run, struct error *error)
{
    const struct observer *observer = run->observer;
    run->has_server = (run->workload->running ? start_visit : start_private)(run, error);
    if (run->has_server && observer->serving)
        observer->serving(observer->context, &run->target.address);
    return run->has_server;
}

bool run_leave_server(struct run *run, struct error *error)
{
    if (!run->has_server)
        return true;
    run->has_server = false;
    if (run->observer->leaving)
        run->observer->leaving(run->observer->context);
    if (!run->target.is_private)
        return visit_end(&run->visit, error);
    instance_stop(&run->server);
    sched_setaffinity(0, sizeof run->allowed, &run->allowed); /* for the next server to inherit */
    return true;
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
    if (run_leave_server(&run, &run.error))
        return ran;
    return ran ? error_set(error, "%s", run.error.text)
               : error_append(error, "\n%s", run.error.text);
}
