/* The table `redis`, which is also `server`. */
#include <math.h>

#include "core/base/double.h"
#include "core/base/number.h"
#include "core/commands/info.h"
#include "core/script/convert.h"
#include "core/script/run.h"
#include "core/script/sandbox.h"

enum {
    FEW_ARGUMENTS = 16,
    /* As redis.set_repl() numbers them. */
    REPL_AOF = 1 << OUTLET_LOG,
    REPL_REPLICA = 1 << OUTLET_REPLICAS,
    REPL_ALL = REPL_AOF | REPL_REPLICA,
};

typedef char number_room[DOUBLE_TEXT_SIZE];

static struct run *run_of(lua_State *lua)
{
    return interpreter_of(lua)->run;
}

static int return_error(lua_State *lua, const char *message)
{
    lua_pushfstring(lua, "ERR %s", message);
    convert_wrap(lua, "err");
    return 1;
}

static int raise_error(lua_State *lua, const char *message)
{
    return_error(lua, message);
    return lua_error(lua);
}

/* ---- Commands ---- */

/* Lua's own text for a number has only 14 digits. */
static struct bytes spell(double number, number_room room)
{
    int64_t integer;

    if (convert_integer(number, &integer))
        return number_format(integer, room);
    return isnan(number) ? bytes_of("nan") : double_format(number, room);
}

/* Returns NULL, or what is wrong with them. */
static const char *read_arguments(lua_State *lua, int count, struct bytes *argv, number_room *rooms)
{
    for (int i = 0; i < count; i++) {
        int type = lua_type(lua, i + 1);

        if (type == LUA_TSTRING)
            argv[i] = to_bytes(lua, i + 1);
        else if (type == LUA_TNUMBER)
            argv[i] = spell(lua_tonumber(lua, i + 1), rooms[i]);
        else
            return "Lua redis lib command arguments must be strings or integers";
    }
    return count ? NULL : "Please specify at least one argument for this redis lib call";
}

/* Runs the command on the stack, and pushes its reply. False if that is an error. */
static bool push_outcome(lua_State *lua)
{
    int count = lua_gettop(lua);
    struct bytes few[FEW_ARGUMENTS];
    number_room few_rooms[FEW_ARGUMENTS];
    struct bytes *argv = few;
    number_room *rooms = few_rooms;

    if (count > FEW_ARGUMENTS) {
        argv = lua_newuserdata(lua, (size_t)count * (sizeof *argv + sizeof *rooms));
        rooms = (number_room *)(argv + count);
    }

    const char *problem = read_arguments(lua, count, argv, rooms);
    if (problem) {
        return_error(lua, problem);
        return false;
    }

    struct bytes reply = run_command(lua, (size_t)count, argv);
    convert_to_lua(lua, reply);
    if (*reply.data != '-')
        return true;
    lua_pushboolean(lua, true);
    lua_setfield(lua, -2, ERROR_COUNTED);
    return false;
}

static int call(lua_State *lua)
{
    return push_outcome(lua) ? 1 : lua_error(lua);
}

static int protected_call(lua_State *lua)
{
    push_outcome(lua);
    return 1;
}

/* The one user may run every command. */
static int acl_check_cmd(lua_State *lua)
{
    if (!lua_gettop(lua))
        return raise_error(lua, "Please specify at least one argument for this redis lib call");
    if (!registry_find(&run_of(lua)->call->server->commands, to_bytes(lua, 1)))
        return raise_error(lua, "Invalid command passed to redis.acl_check_cmd()");
    lua_pushboolean(lua, true);
    return 1;
}

/* ---- Helpers ---- */

static bool has_one_string(lua_State *lua)
{
    return lua_gettop(lua) == 1 && lua_type(lua, 1) == LUA_TSTRING;
}

static int status_reply(lua_State *lua)
{
    if (!has_one_string(lua))
        return return_error(lua, "wrong number or type of arguments");
    convert_wrap(lua, "ok");
    return 1;
}

/* The first of several words is the error's code. */
static int error_reply(lua_State *lua)
{
    if (!has_one_string(lua))
        return return_error(lua, "wrong number or type of arguments");

    const char *message = lua_tostring(lua, 1);
    message += *message == '-';
    if (!strchr(message, ' '))
        return return_error(lua, message);
    lua_pushstring(lua, message);
    convert_wrap(lua, "err");
    return 1;
}

static int sha1hex(lua_State *lua)
{
    char sha[SHA_DIGITS];

    if (lua_gettop(lua) != 1)
        return raise_error(lua, "wrong number of arguments");
    script_digest(to_bytes(lua, 1), sha);
    lua_pushlstring(lua, sha, sizeof sha);
    return 1;
}

static int write_log(lua_State *lua)
{
    lua_Integer level = lua_tointeger(lua, 1);

    if (lua_gettop(lua) < 2)
        return raise_error(lua, "redis.log() requires two arguments or more.");
    if (!lua_isnumber(lua, 1))
        return raise_error(lua, "First argument must be a number (log level).");
    if (level < LOG_DEBUG || level > LOG_WARNING)
        return raise_error(lua, "Invalid log level.");
    interpreter_begin_text(lua);
    for (int i = 2; i <= lua_gettop(lua); i++) {
        struct bytes word = to_bytes(lua, i);

        interpreter_add_text(lua, " ", i > 2);
        interpreter_add_text(lua, word.data, word.len);
    }
    interpreter_push_text(lua);
    log_write(&run_of(lua)->call->server->log, (enum log_level)level, "%s", lua_tostring(lua, -1));
    return 0;
}

static int setresp(lua_State *lua)
{
    lua_Integer version = lua_tointeger(lua, 1);

    if (lua_gettop(lua) != 1)
        return raise_error(lua, "redis.setresp() requires one argument.");
    if (version != 2 && version != 3)
        return raise_error(lua, "RESP version must be 2 or 3.");
    run_of(lua)->client->reply.resp3 = version == 3;
    return 0;
}

static int set_repl(lua_State *lua)
{
    lua_Integer outlets = lua_tointeger(lua, 1);

    if (lua_gettop(lua) != 1)
        return raise_error(lua, "redis.set_repl() requires one argument.");
    if (outlets & ~REPL_ALL)
        return raise_error(
            lua, "Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.");
    run_of(lua)->call->server->propagation.muted = (unsigned)(REPL_ALL & ~outlets);
    return 0;
}

static int answer_true(lua_State *lua)
{
    lua_pushboolean(lua, true);
    return 1;
}

static int answer_false(lua_State *lua)
{
    lua_pushboolean(lua, false);
    return 1;
}

static int answer_nothing(lua_State *lua)
{
    (void)lua;
    return 0;
}

int library_redis(lua_State *lua)
{
    static const luaL_Reg functions[] = {
        {"call", call},
        {"pcall", protected_call},
        {"acl_check_cmd", acl_check_cmd},
        {"status_reply", status_reply},
        {"error_reply", error_reply},
        {"sha1hex", sha1hex},
        {"log", write_log},
        {"setresp", setresp},
        {"set_repl", set_repl},
        {"replicate_commands", answer_true}, /* effects are all that is ever replicated */
        {"breakpoint", answer_false},        /* no debugger is ever attached */
        {"debug", answer_nothing},
        {0},
    };
    static const struct {
        const char *name;
        int value;
    } constants[] = {
        {"LOG_DEBUG", LOG_DEBUG},
        {"LOG_VERBOSE", LOG_VERBOSE},
        {"LOG_NOTICE", LOG_NOTICE},
        {"LOG_WARNING", LOG_WARNING},
        {"REPL_NONE", 0},
        {"REPL_AOF", REPL_AOF},
        {"REPL_SLAVE", REPL_REPLICA},
        {"REPL_REPLICA", REPL_REPLICA},
        {"REPL_ALL", REPL_ALL},
        {"REDIS_VERSION_NUM", REDIS_VERSION_NUMBER},
    };

    lua_newtable(lua);
    luaL_setfuncs(lua, functions, 0);
    for (size_t i = 0; i < LENGTH_OF(constants); i++) {
        lua_pushinteger(lua, constants[i].value);
        lua_setfield(lua, -2, constants[i].name);
    }
    lua_pushliteral(lua, REDIS_VERSION);
    lua_setfield(lua, -2, "REDIS_VERSION");
    lua_pushliteral(lua, "snug");
    lua_setfield(lua, -2, "SERVER_NAME");
    return 1;
}
