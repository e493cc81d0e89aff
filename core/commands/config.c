#include <errno.h>
#include <unistd.h>

#include "core/base/glob.h"
#include "core/commands/call.h"
#include "core/config/rewrite.h"

static bool is_asked_for(const struct call *call, const char *name)
{
    for (size_t i = 2; name && i < call->argc; i++)
        if (glob_match_name(call->argv[i], name))
            return true;
    return false;
}

static void config_get(struct call *call)
{
    struct reply *reply = call->reply;
    size_t start = reply_mark(reply);
    size_t count = 0;

    for (const struct option *option = options; option->name; option++) {
        const char *names[] = {option->name, option->alias};

        for (size_t i = 0; i < LENGTH_OF(names); i++) {
            if (!is_asked_for(call, names[i]))
                continue;
            reply_text(reply, names[i]);

            size_t mark = reply_mark(reply);
            option_show(option, &call->server->config, &reply->buffer);
            reply_bulk_from(reply, mark);
            count++;
        }
    }
    reply_open_at(reply, start, REPLY_MAP, count);
}

static bool refuse(struct call *call, struct bytes name, const char *why)
{
    reply_error(call->reply, "ERR CONFIG SET failed (possibly related to argument '%.*s') - %s",
                BYTES_SHOWN(name), why);
    return false;
}

static bool check_name(struct call *call, size_t at)
{
    struct bytes name = call->argv[at];
    const struct option *option = option_find(name);

    if (!option) {
        reply_error(call->reply,
                    "ERR Unknown option or number of arguments for CONFIG SET - '%.*s'",
                    BYTES_SHOWN(name));
        return false;
    }
    if (option->fixed)
        return refuse(call, name, "can't set immutable config");
    if (option->guarded &&
        !access_allows(call->server->config.enable_protected_configs, call->client->origin.local))
        return refuse(call, name, "can't set protected config");
    for (size_t i = 2; i < at; i += 2)
        if (option_find(call->argv[i]) == option)
            return refuse(call, name, "duplicate parameter");
    return true;
}

static bool change_folder(struct call *call, const char *path)
{
    if (call->server->loading.active)
        return refuse(call, bytes_of("dir"), "the data is being loaded");
    aof_leave_folder(call->server);
    return chdir(path) == 0 || refuse(call, bytes_of("dir"), strerror(errno));
}

static bool set_all(struct call *call, struct config *config)
{
    char problem[PROBLEM_SIZE];

    if (call->argc % 2)
        return call_fail_syntax(call);
    for (size_t i = 2; i < call->argc; i += 2)
        if (!check_name(call, i))
            return false;
    for (size_t i = 2; i < call->argc; i += 2)
        if (!option_set(option_find(call->argv[i]), config, call->server->heap, call->argv[i + 1],
                        problem))
            return refuse(call, call->argv[i], problem);
    return bytes_equal(config->dir, call->server->config.dir) ||
           change_folder(call, config->dir.data);
}

/* Works on a copy, so that either all the values take effect or none does. */
static void config_set(struct call *call)
{
    struct server *server = call->server;
    struct config draft;

    config_copy(&draft, &server->config, server->heap);
    if (!set_all(call, &draft)) {
        config_free(&draft, server->heap);
        return;
    }
    config_free(&server->config, server->heap);
    server->config = draft;
    server_apply_config(server);
    reply_ok(call->reply);
}

static void config_rewrite_command(struct call *call)
{
    struct server *server = call->server;

    if (!server->config_source.file) {
        call_fail(call, "ERR The server is running without a config file");
    } else if (config_rewrite(&server->config, &server->config_source, server->heap)) {
        log_write(&server->log, LOG_NOTICE, "Rewrote %s", server->config_source.file);
        reply_ok(call->reply);
    } else {
        const char *cause = strerror(errno);

        log_write(&server->log, LOG_WARNING, "Cannot rewrite %s: %s", server->config_source.file,
                  cause);
        reply_error(call->reply, "ERR Rewriting config file: %s", cause);
    }
}

static void config_resetstat(struct call *call)
{
    server_reset_stats(call->server);
    reply_ok(call->reply);
}

static const struct command rows[] = {
    {"config", NULL, -2, 0, NO_KEYS, "", "Settings."},
    {"config|get", config_get, -3, COMMAND_ADMIN, NO_KEYS, "pattern [pattern ...]",
     "The settings whose names match."},
    {"config|set", config_set, -4, COMMAND_ADMIN, NO_KEYS, "option value [option value ...]",
     "Changes settings: all of them, or none."},
    {"config|rewrite", config_rewrite_command, 2, COMMAND_ADMIN, NO_KEYS, "",
     "Brings the configuration file in line with the settings."},
    {"config|resetstat", config_resetstat, 2, COMMAND_ADMIN, NO_KEYS, "",
     "Zeroes the counters of INFO."},
    HELP_ROW("config"),
};

COMMAND_FAMILY(config_commands, "server", rows);
