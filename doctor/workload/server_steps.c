/* Steps that talk to the server, watch it from outside, or pass the time. */
#include <lua.h>

#include "doctor/clock.h"
#include "doctor/collect/process.h"
#include "doctor/info.h"
#include "doctor/workload/affinity.h"
#include "doctor/workload/steps.h"

enum {
    SLEEP_MAX_SECONDS = 86400
};

/* Nil becomes false, which leaves no hole in an array. hiredis bounds the nesting. */
static void push_reply(lua_State *lua, const redisReply *reply)
{
    luaL_checkstack(lua, 2, "reply");
    switch (reply->type) {
    case REDIS_REPLY_NIL:
        lua_pushboolean(lua, false);
        break;
    case REDIS_REPLY_INTEGER:
        lua_pushnumber(lua, (double)reply->integer);
        break;
    case REDIS_REPLY_ARRAY:
        lua_createtable(lua, (int)reply->elements, 0);
        for (size_t i = 0; i < reply->elements; i++) {
            push_reply(lua, reply->element[i]);
            lua_rawseti(lua, -2, (int)i + 1);
        }
        break;
    default:
        lua_pushlstring(lua, reply->str, reply->len);
    }
}

/* command(word, ...) -> reply */
static int step_command(lua_State *lua)
{
    struct run *run = step_run(lua);
    luaL_checkstring(lua, 1);
    int count = lua_gettop(lua);
    const char **words = lua_newuserdata(lua, (size_t)count * sizeof *words);
    size_t *lengths = lua_newuserdata(lua, (size_t)count * sizeof *lengths);
    for (int i = 0; i < count; i++)
        words[i] = luaL_checklstring(lua, i + 1, &lengths[i]);

    const redisReply *reply = link_command(run->server.link, count, words, lengths, &run->error);
    if (!reply)
        return step_fail(lua);
    push_reply(lua, reply);
    return 1;
}

/* parse_info(text) -> {field = number or string} */
static int step_parse_info(lua_State *lua)
{
    const char *cursor = luaL_checkstring(lua, 1);
    lua_newtable(lua);
    for (struct info_field field; info_next(&cursor, &field);) {
        lua_pushlstring(lua, field.name, field.name_length);
        if (field.is_number)
            lua_pushnumber(lua, field.number);
        else
            lua_pushlstring(lua, field.value, field.value_length);
        lua_rawset(lua, -3);
    }
    return 1;
}

/* usage() -> {rss, cpu, time} */
static int step_usage(lua_State *lua)
{
    struct run *run = step_run(lua);
    struct process_usage usage = {0};
    if (!process_read_usage(run->server.pid, &usage, &run->error))
        return step_fail(lua);

    lua_newtable(lua);
    step_set_number(lua, "time", clock_seconds(clock_now()));
    step_set_number(lua, "rss", (double)usage.rss_bytes);
    step_set_number(lua, "cpu", clock_seconds(usage.cpu_ns));
    return 1;
}

/* pin() -> whether the server now has a core to itself */
static int step_pin(lua_State *lua)
{
    const struct run *run = step_run(lua);
    lua_pushboolean(lua, affinity_separate(&run->allowed, run->server.pid));
    return 1;
}

bool run_start_server(struct run *run, struct error *error)
{
    const struct observer *observer = run->observer;
    run->has_server =
        instance_start(&run->server, run->program, run->workload->server_options, error);
    if (run->has_server && observer->serving)
        observer->serving(observer->context, run->server.socket_path);
    return run->has_server;
}

/* restart(), while there is no traffic */
static int step_restart(lua_State *lua)
{
    struct run *run = step_run(lua);
    instance_stop(&run->server);
    sched_setaffinity(0, sizeof run->allowed, &run->allowed); /* for the server to inherit */
    return run_start_server(run, &run->error) ? 0 : luaL_error(lua, "%s", run->error.text);
}

/* now() -> seconds */
static int step_now(lua_State *lua)
{
    lua_pushnumber(lua, clock_seconds(clock_now()));
    return 1;
}

/* sleep(seconds) */
static int step_sleep(lua_State *lua)
{
    double seconds = luaL_checknumber(lua, 1);
    luaL_argcheck(lua, seconds >= 0 && seconds <= SLEEP_MAX_SECONDS, 1, "must be 0 s to a day");
    clock_sleep((int64_t)(seconds * (double)NS_PER_SECOND));
    return 0;
}

void server_steps_register(lua_State *lua, struct run *run)
{
    static const luaL_Reg steps[] = {
        {"command", step_command}, {"parse_info", step_parse_info},
        {"usage", step_usage},     {"pin", step_pin},
        {"restart", step_restart}, {"now", step_now},
        {"sleep", step_sleep},     {NULL, NULL},
    };
    steps_register(lua, run, steps);
}
