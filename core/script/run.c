#include "core/script/run.h"

#include "core/commands/command_info.h"
#include "core/commands/dispatch.h"
#include "core/script/convert.h"
#include "core/script/sandbox.h"
#include "core/script/shebang.h"

enum {
    INSTRUCTIONS_PER_HOOK = 500,
    /* LuaJIT does not limit recursion through C, as by a callback of string.gsub(). A level takes
     * up to 9 KB and a few instructions, so this is noticed within another megabyte or two. */
    C_STACK_LIMIT = 1 << 20,
    INTERLUDE_GAP = MILLISECOND,
    KEPT_REPLY_CAPACITY = 16 * 1024,
    FIRST_KEY = 3,
};

/* ---- Taking too long ---- */

static void hold_interlude(struct run *run)
{
    struct server *server = run->call->server;
    struct scripts *scripts = &server->scripts;

    if (!scripts->busy)
        log_write(&server->log, LOG_WARNING,
                  "Script %.*s has run past busy-reply-threshold: other clients get BUSY",
                  SHA_DIGITS, run->script->sha);
    scripts->busy = true;
    if (scripts->interlude)
        scripts->interlude(scripts->interlude_context);
    stopwatch_read(&server->stopwatch);
    run->next_look = stopwatch_later(&server->stopwatch, INTERLUDE_GAP);
    if (server->stopping) {
        /* Half a script must reach neither the log nor a replica. */
        propagate_renounce(server);
        run->sentence = "ERR Script stopped by SHUTDOWN NOSAVE";
    }
}

static void check_time(lua_State *lua, struct run *run)
{
    struct stopwatch *stopwatch = &run->call->server->stopwatch;

    stopwatch_read(stopwatch);
    if (stopwatch->reading < run->next_look)
        return;
    hold_interlude(run);
    if (run->sentence)
        interpreter_abandon(lua, run->sentence);
}

static void on_hook(lua_State *lua, lua_Debug *event)
{
    struct run *run = interpreter_of(lua)->run;

    (void)event;
    if (lua_gethookcount(lua) != INSTRUCTIONS_PER_HOOK)
        lua_sethook(lua, on_hook, LUA_MASKCOUNT, INSTRUCTIONS_PER_HOOK);
    if (run->stack_top - (const char *)__builtin_frame_address(0) > C_STACK_LIMIT)
        interpreter_abandon(lua, "ERR C stack overflow in script");
    check_time(lua, run);
}

const char *run_kill(struct server *server)
{
    struct run *run = server->scripts.interpreter.run;

    if (!run)
        return "NOTBUSY No scripts in execution right now.";
    if (run->call->client->modes & CLIENT_APPLIES)
        return "UNKILLABLE The busy script came from the primary or the log, and cannot be killed.";
    if (run->wrote)
        return "UNKILLABLE Sorry the script already executed write commands against the dataset. "
               "You can either wait the script termination or kill the server in a hard way using "
               "the SHUTDOWN NOSAVE command.";
    run->sentence = "ERR Script killed by user with SCRIPT KILL...";
    return NULL;
}

static bool stops_without_saving(const struct call *call)
{
    for (size_t i = 1; i < call->argc; i++)
        if (bytes_is(call->argv[i], "nosave"))
            return strcmp(call->verb->row->name, "shutdown") == 0;
    return false;
}

bool run_admits_other(struct call *call)
{
    /* If MULTI were refused, the commands that were sent behind it could run one by one. */
    const char *allowed = call->client->modes & CLIENT_IN_MULTI
                              ? "discard quit reset"
                              : "auth discard hello multi quit reset script|kill unwatch watch";

    return command_has_word(allowed, bytes_of(call->verb->row->name)) ||
           (stops_without_saving(call) && !(call->client->modes & CLIENT_IN_MULTI)) ||
           call_fail(call, "BUSY Redis is busy running a script. You can only call SCRIPT KILL or "
                           "SHUTDOWN NOSAVE.");
}

/* ---- Commands ---- */

/* The error that a client would get for a command with these flags, or NULL. */
static const char *state_objection(const struct run *run, unsigned flags)
{
    struct server *server = run->call->server;

    /* A script that has written goes on, since stopping it would leave its work half done. */
    if (run->wrote || run->call->client->modes & CLIENT_APPLIES)
        return NULL;

    const char *objection = dispatch_objection(server, flags);
    bool lacks_room = flags & COMMAND_DENYOOM && server->config.maxmemory &&
                      server->scripts.short_of_memory && !(run->script->flags & SCRIPT_ALLOW_OOM);
    return !objection && lacks_room ? OOM_ERROR : objection;
}

static const char *command_objection(const struct run *run, const struct request *request)
{
    const struct verb *verb = request->verb;

    if (!verb || (verb->subcommands && request->argc > 1))
        return "ERR Unknown Redis command called from script";
    if (!verb_takes(verb, request->argc))
        return "ERR Wrong number of args calling Redis command from script";
    if (!command_suits_scripts(verb))
        return "ERR This Redis command is not allowed from script";
    if (run->read_only && verb->row->flags & (COMMAND_WRITE | COMMAND_PUBLISHES))
        return "ERR Write commands are not allowed from read-only scripts.";
    return state_objection(run, verb->row->flags);
}

struct bytes run_command(lua_State *lua, size_t argc, const struct bytes *argv)
{
    struct run *run = interpreter_of(lua)->run;
    struct server *server = run->call->server;
    struct buffer *output = &run->client->reply.buffer;
    struct request request = {argc, argv, registry_resolve(&server->commands, argc, argv)};
    const char *objection = command_objection(run, &request);

    check_time(lua, run);
    buffer_truncate(output, 0);
    if (objection) {
        dispatch_refuse(server, run->client, &request, objection);
    } else {
        run->wrote |= request.verb->row->flags & COMMAND_WRITE;
        dispatch_queued(server, run->client, &request);
    }
    if (output->failed)
        interpreter_abandon(lua, "OOM not enough memory for a reply to the script");
    return buffer_bytes(output);
}

/* ---- The reply ---- */

static int note_line(lua_State *lua)
{
    struct run *run = interpreter_of(lua)->run;
    lua_Debug frame;

    for (int level = 1; !run->line && lua_getstack(lua, level, &frame); level++)
        if (lua_getinfo(lua, "Sl", &frame) && strcmp(frame.source, SCRIPT_CHUNK_NAME) == 0)
            run->line = frame.currentline;
    /* A call in tail position leaves no frame behind. */
    if (!run->line && !memchr(run->script->source, '\n', run->script->length))
        run->line = 1;
    return 1;
}

/* Pushes the message of the error on top. */
static void push_message(lua_State *lua)
{
    if (!lua_istable(lua, -1))
        lua_pushfstring(lua, "ERR %s",
                        lua_isstring(lua, -1) ? lua_tostring(lua, -1) : luaL_typename(lua, -1));
    else if (!convert_field(lua, "err", LUA_TSTRING))
        lua_pushliteral(lua, "ERR unknown error");
}

static bool was_counted(lua_State *lua)
{
    bool counted = lua_istable(lua, -1) && convert_field(lua, ERROR_COUNTED, LUA_TBOOLEAN);

    lua_pop(lua, counted);
    return counted;
}

static void reply_failure(lua_State *lua, const struct run *run)
{
    char place[64] = "";

    if (run->line)
        snprintf(place, sizeof place, ", on " SCRIPT_CHUNK_NAME ":%d", run->line);
    push_message(lua);
    reply_error(run->call->reply, "%.1900s script: %.*s%s.", lua_tostring(lua, -1), SHA_DIGITS,
                run->script->sha, place);
}

static void execute(lua_State *lua, void *context)
{
    struct run *run = context;
    struct call *call = run->call;

    if (!lua_gethook(lua))
        lua_sethook(lua, on_hook, LUA_MASKCOUNT, INSTRUCTIONS_PER_HOOK);
    sandbox_set_arguments(lua, call->argv + FIRST_KEY, run->keys,
                          call->argc - FIRST_KEY - run->keys);
    lua_pushcfunction(lua, note_line);

    bool failed = !scripts_push(lua, run->script) || lua_pcall(lua, 0, 1, -2) != 0;
    bool counted = was_counted(lua);
    if (failed)
        reply_failure(lua, run);
    else
        convert_to_reply(lua, call->reply, run->client->reply.resp3);
    if (counted) {
        call->reply->error_code[0] = '\0';
        call->verb->stats.failed++;
    }
}

/* ---- The run ---- */

static const char *start_objection(const struct run *run)
{
    unsigned flags = run->script->flags;
    bool writes = flags & SCRIPT_DECLARED && !(flags & SCRIPT_NO_WRITES);

    if (writes && run->read_only)
        return "ERR Can not execute a script with write flag using *_ro command.";
    return state_objection(run, (writes ? COMMAND_WRITE | COMMAND_DENYOOM : 0U) |
                                    (flags & SCRIPT_ALLOW_STALE ? 0U : COMMAND_NOT_STALE));
}

static void begin(struct run *run)
{
    struct server *server = run->call->server;
    int64_t threshold_ms = server->config.busy_reply_threshold;

    run->time = clock_ns(CLOCK_REALTIME);
    run->next_look = threshold_ms && threshold_ms < INT32_MAX
                         ? stopwatch_later(&server->stopwatch, threshold_ms * MILLISECOND)
                         : NEVER;
    run->client->database = run->call->client->database;
    run->client->modes = CLIENT_SCRIPT | (run->call->client->modes & CLIENT_NO_TOUCH);
    run->client->reply.resp3 = false;
    server->scripts.interpreter.run = run;
    script_cache_touch(&server->scripts.cache, run->script);
}

static void end(struct run *run)
{
    struct server *server = run->call->server;
    struct buffer *output = &run->client->reply.buffer;

    if (server->scripts.busy)
        log_write(&server->log, LOG_WARNING, "Script %.*s has ended", SHA_DIGITS, run->script->sha);
    server->scripts.busy = false;
    server->scripts.interpreter.run = NULL;
    server->propagation.muted = 0;
    output->failed = false;
    if (output->capacity > KEPT_REPLY_CAPACITY)
        buffer_free(output);
}

void run_script(struct call *call, struct script *script, size_t keys, bool read_only)
{
    struct scripts *scripts = &call->server->scripts;
    size_t mark = reply_mark(call->reply);
    struct run run = {
        .call = call,
        .script = script,
        .client = &scripts->client,
        .keys = keys,
        .read_only = read_only || script->flags & SCRIPT_NO_WRITES,
        .stack_top = __builtin_frame_address(0),
    };
    const char *error = start_objection(&run);

    if (error) {
        call_fail(call, error);
        return;
    }
    begin(&run);
    error = interpreter_enter(&scripts->interpreter, execute, &run);
    end(&run);
    if (error) {
        buffer_truncate(&call->reply->buffer, mark);
        reply_error(call->reply, "%s script: %.*s.", error, SHA_DIGITS, script->sha);
    }
}
