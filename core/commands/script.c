/* EVAL and SCRIPT. The work is done in core/script/. */
#include "core/commands/monitor.h"
#include "core/script/run.h"

#define NOSCRIPT_ERROR "NOSCRIPT No matching script. Please use EVAL."

static bool parse_key_count(struct call *call, size_t *keys)
{
    int64_t count;

    if (!call_integer(call, call->argv[2], &count))
        return false;
    *keys = (size_t)count;
    if (count < 0)
        return call_fail(call, "ERR Number of keys can't be negative");
    return *keys <= call->argc - 3 ||
           call_fail(call, "ERR Number of keys can't be greater than number of args");
}

static void start(struct call *call, bool by_sha)
{
    struct server *server = call->server;
    struct script *script;
    size_t keys;

    if (!LIST_EMPTY(&server->clients.monitors))
        monitor_feed(call);
    if (by_sha && call->argv[1].len != SHA_DIGITS) {
        call_fail(call, NOSCRIPT_ERROR);
        return;
    }
    if (!parse_key_count(call, &keys))
        return;
    script = by_sha ? script_cache_find(&server->scripts.cache, call->argv[1])
                    : scripts_learn(server, call->argv[1], false, call->reply);
    if (script)
        run_script(call, script, keys, call->verb->row->flags & COMMAND_READONLY);
    else if (by_sha)
        call_fail(call, NOSCRIPT_ERROR);
}

static void eval(struct call *call)
{
    start(call, false);
}

static void evalsha(struct call *call)
{
    start(call, true);
}

static void script_load(struct call *call)
{
    struct script *script = scripts_learn(call->server, call->argv[2], true, call->reply);

    if (script)
        reply_bulk(call->reply, (struct bytes){script->sha, SHA_DIGITS});
}

static void script_exists(struct call *call)
{
    reply_array(call->reply, call->argc - 2);
    for (size_t i = 2; i < call->argc; i++)
        reply_integer(call->reply,
                      script_cache_find(&call->server->scripts.cache, call->argv[i]) != NULL);
}

static void script_show(struct call *call)
{
    const struct script *script = script_cache_find(&call->server->scripts.cache, call->argv[2]);

    if (script)
        reply_bulk(call->reply, (struct bytes){script->source, script->length});
    else
        call_fail(call, NOSCRIPT_ERROR);
}

static void script_flush(struct call *call)
{
    if (call->argc > 3 || (call->argc == 3 && !bytes_is(call->argv[2], "sync") &&
                           !bytes_is(call->argv[2], "async"))) {
        call_fail(call, "ERR SCRIPT FLUSH only support SYNC|ASYNC option");
        return;
    }
    scripts_flush(&call->server->scripts);
    reply_ok(call->reply);
}

static void script_kill(struct call *call)
{
    const char *error = run_kill(call->server);

    if (error)
        call_fail(call, error);
    else
        reply_ok(call->reply);
}

enum {
    WRITING = COMMAND_RUNS_SCRIPT | COMMAND_MAY_WRITE,
    READING = COMMAND_RUNS_SCRIPT | COMMAND_READONLY,
};

#define KEYS_AND_ARGUMENTS " numkeys [key ...] [arg ...]"

static const struct command rows[] = {
    {"eval", eval, -3, WRITING, COUNTED_KEYS(2), "script" KEYS_AND_ARGUMENTS,
     "Runs a Lua script, with no other client's command in between."},
    {"evalsha", evalsha, -3, WRITING, COUNTED_KEYS(2), "sha1" KEYS_AND_ARGUMENTS,
     "Runs a cached script."},
    {"eval_ro", eval, -3, READING, COUNTED_KEYS(2), "script" KEYS_AND_ARGUMENTS,
     "Runs a Lua script that may not write."},
    {"evalsha_ro", evalsha, -3, READING, COUNTED_KEYS(2), "sha1" KEYS_AND_ARGUMENTS,
     "Runs a cached script that may not write."},
    {"script", NULL, -2, 0, NO_KEYS, "", "The cache of scripts."},
    {"script|load", script_load, 3, 0, NO_KEYS, "script",
     "Caches a script until the next flush, and gives its SHA-1."},
    {"script|exists", script_exists, -3, 0, NO_KEYS, "sha1 [sha1 ...]",
     "Whether each script is cached."},
    {"script|show", script_show, 3, 0, NO_KEYS, "sha1", "The source of a cached script."},
    {"script|flush", script_flush, -2, 0, NO_KEYS, "[ASYNC | SYNC]", "Forgets all scripts."},
    {"script|kill", script_kill, 2, 0, NO_KEYS, "", "Stops a busy script that has not written."},
    HELP_ROW("script"),
};

COMMAND_FAMILY(script_commands, "scripting", rows);
