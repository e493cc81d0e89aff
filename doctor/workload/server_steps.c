/* Steps that talk to the server, watch it from outside, or pass the time. */
#include <lua.h>

#include "doctor/clock.h"
#include "doctor/collect/process.h"
#include "doctor/info.h"
#include "doctor/workload/affinity.h"
#include "doctor/workload/steps.h"

#define CONNECTION_TYPE "connection"

enum {
    SLEEP_MAX_SECONDS = 86400,
    UNREAD_MAX = 1000000,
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

struct words {
    int count;
    const char **texts;
    size_t *lengths;
};

/* The arguments from `first` on, of which there is at least one. */
static struct words check_words(lua_State *lua, int first)
{
    luaL_checkstring(lua, first);
    struct words words = {.count = lua_gettop(lua) - first + 1};
    words.texts = lua_newuserdata(lua, (size_t)words.count * sizeof *words.texts);
    words.lengths = lua_newuserdata(lua, (size_t)words.count * sizeof *words.lengths);
    for (int i = 0; i < words.count; i++)
        words.texts[i] = luaL_checklstring(lua, first + i, &words.lengths[i]);
    return words;
}

/* command(word, ...) -> reply */
static int step_command(lua_State *lua)
{
    struct run *run = step_run(lua);
    struct words words = check_words(lua, 1);
    const redisReply *reply =
        link_command(run->link, words.count, words.texts, words.lengths, &run->error);
    if (!reply)
        return step_fail(lua);
    push_reply(lua, reply);
    return 1;
}

/* send_unread(times, word, ...) -> a connection that reads no reply */
static int step_send_unread(lua_State *lua)
{
    struct run *run = step_run(lua);
    double times = luaL_checknumber(lua, 1);
    luaL_argcheck(lua, times >= 1 && times <= UNREAD_MAX, 1, "must be 1 to a million");
    struct words words = check_words(lua, 2);

    struct link **link = lua_newuserdata(lua, sizeof(struct link *));
    *link = target_connect(&run->target, &run->error);
    luaL_setmetatable(lua, CONNECTION_TYPE);
    if (!*link)
        return step_fail(lua);
    for (int i = 0; i < (int)times; i++)
        link_queue(*link, words.count, words.texts, words.lengths);
    link_flush(*link);
    return 1;
}

/* hang_up(connection) */
static int step_hang_up(lua_State *lua)
{
    struct link **link = luaL_checkudata(lua, 1, CONNECTION_TYPE);
    link_close(*link);
    *link = NULL;
    return 0;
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

/* usage() -> {rss, cpu, time}, or nothing if the server is on another machine */
static int step_usage(lua_State *lua)
{
    struct run *run = step_run(lua);
    struct process_usage usage = {0};
    if (!run->pid)
        return 0;
    if (!process_read_usage(run->pid, &usage, &run->error))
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
    lua_pushboolean(lua, run->target.is_private && affinity_separate(&run->allowed, run->pid));
    return 1;
}

/* unpin() */
static int step_unpin(lua_State *lua)
{
    const struct run *run = step_run(lua);
    if (run->target.is_private)
        affinity_mingle(&run->allowed, run->pid);
    return 0;
}

/* note_option(name, value), on a visit */
static int step_note_option(lua_State *lua)
{
    struct run *run = step_run(lua);
    const char *name = luaL_checkstring(lua, 1), *value = luaL_checkstring(lua, 2);
    return visit_note_option(&run->visit, name, value, &run->error) ? 0 : step_fail(lua);
}

/* restart(), of a private server that has no traffic */
static int step_restart(lua_State *lua)
{
    struct run *run = step_run(lua);
    run_leave_server(run, &run->error);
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
        {"command", step_command},
        {"parse_info", step_parse_info},
        {"usage", step_usage},
        {"pin", step_pin},
        {"restart", step_restart},
        {"now", step_now},
        {"sleep", step_sleep},
        {"unpin", step_unpin},
        {"note_option", step_note_option},
        {"send_unread", step_send_unread},
        {"hang_up", step_hang_up},
        {NULL, NULL},
    };
    steps_register(lua, run, steps);

    luaL_newmetatable(lua, CONNECTION_TYPE);
    lua_pushcfunction(lua, step_hang_up);
    lua_setfield(lua, -2, "__gc");
    lua_pop(lua, 1);
}
