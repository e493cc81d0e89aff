/* COMMAND: what clients and proxies learn about the commands. */
#include "core/base/glob.h"
#include "core/commands/call.h"
#include "core/commands/command_info.h"
#include "core/commands/sort.h"

static size_t count_commands(const struct registry *registry)
{
    size_t count = 0;

    for (size_t i = 0; i < registry->count; i++)
        count += !registry->verbs[i].container;
    return count;
}

static void command_count(struct call *call)
{
    reply_count(call->reply, count_commands(&call->server->commands));
}

static bool passes_filter(const struct verb *verb, struct bytes filter, struct bytes value)
{
    if (bytes_is(filter, "pattern"))
        return glob_match_name(value, verb->row->name);
    return bytes_is(filter, "aclcat") && command_in_category(verb, value);
}

static void command_list(struct call *call)
{
    const struct registry *registry = &call->server->commands;
    bool filtered = call->argc > 2;
    size_t mark = reply_mark(call->reply);
    size_t count = 0;

    if (filtered && (call->argc != 5 || !bytes_is(call->argv[2], "filterby") ||
                     !command_has_word("module aclcat pattern", call->argv[3]))) {
        call_fail_syntax(call);
        return;
    }
    for (const struct verb *verb = registry->verbs; verb < registry->verbs + registry->count;
         verb++) {
        if (!filtered || passes_filter(verb, call->argv[3], call->argv[4])) {
            reply_text(call->reply, verb->row->name);
            count++;
        }
    }
    reply_open_at(call->reply, mark, REPLY_ARRAY, count);
}

/* ---- INFO and DOCS ---- */

/* Takes "config|get" too. NULL if there is none. */
static const struct verb *find_by_full_name(const struct registry *registry, struct bytes name)
{
    const char *bar = memchr(name.data, '|', name.len);

    if (!bar)
        return registry_find(registry, name);

    size_t length = (size_t)(bar - name.data);
    struct verb *container = registry_find(registry, (struct bytes){name.data, length});
    struct bytes rest = {bar + 1, name.len - length - 1};
    return container ? verb_find_subcommand(container, rest) : NULL;
}

static void describe_all(struct call *call, enum aggregate type,
                         void (*describe)(struct reply *reply, const struct verb *verb))
{
    const struct registry *registry = &call->server->commands;

    reply_open(call->reply, type, count_commands(registry));
    for (size_t i = 0; i < registry->count; i++)
        if (!registry->verbs[i].container)
            describe(call->reply, &registry->verbs[i]);
}

static void command_info(struct call *call)
{
    if (call->argc <= 2) {
        describe_all(call, REPLY_ARRAY, command_reply_info);
        return;
    }
    reply_array(call->reply, call->argc - 2);
    for (size_t i = 2; i < call->argc; i++) {
        const struct verb *verb = find_by_full_name(&call->server->commands, call->argv[i]);

        if (verb)
            command_reply_info(call->reply, verb);
        else
            reply_null(call->reply);
    }
}

static void command_docs(struct call *call)
{
    size_t mark = reply_mark(call->reply);
    size_t count = 0;

    if (call->argc == 2) {
        describe_all(call, REPLY_MAP, command_reply_docs);
        return;
    }
    for (size_t i = 2; i < call->argc; i++) {
        const struct verb *verb = find_by_full_name(&call->server->commands, call->argv[i]);

        if (verb) {
            command_reply_docs(call->reply, verb);
            count++;
        }
    }
    reply_open_at(call->reply, mark, REPLY_MAP, count);
}

/* ---- GETKEYS ---- */

/* The keys that have no fixed place. */
static struct key_run movable_keys(const struct verb *verb, size_t argc, const struct bytes *argv)
{
    size_t destination = strcmp(verb->row->name, "sort") == 0 ? sort_destination(argc, argv) : 0;

    return destination ? (struct key_run){destination, 1, 1} : verb_counted_keys(verb, argc, argv);
}

/* NULL, after an error, unless the request is one whose keys can be told. */
static const struct verb *resolve_keyed(struct call *call, size_t argc, const struct bytes *argv)
{
    const struct verb *verb = registry_resolve(&call->server->commands, argc, argv);

    if (!verb || (verb->subcommands && argc > 1))
        call_fail(call, "ERR Invalid command specified");
    else if ((!verb->row->keys.first && !verb->row->keys.counted) ||
             verb->row->flags & COMMAND_PUBSUB)
        call_fail(call, "ERR The command has no key arguments");
    else if (!verb_takes(verb, argc))
        call_fail(call, "ERR Invalid number of arguments specified for command");
    else if (verb->row->keys.counted && !verb_counted_keys(verb, argc, argv).count &&
             !(verb->row->flags & COMMAND_RUNS_SCRIPT))
        call_fail(call, "ERR Invalid arguments specified for command");
    else
        return verb;
    return NULL;
}

static void reply_keys(struct call *call, bool with_uses)
{
    size_t argc = call->argc - 2;
    const struct bytes *argv = call->argv + 2;
    const struct verb *verb = resolve_keyed(call, argc, argv);

    if (!verb)
        return;

    struct key_spec specs[KEY_SPEC_LIMIT];
    size_t spec_count = command_key_specs(verb, specs);
    struct key_run fixed = verb_fixed_keys(verb, argc);
    struct key_run movable = movable_keys(verb, argc, argv);
    reply_array(call->reply, fixed.count + movable.count);
    for (size_t i = 0; i < fixed.count + movable.count; i++) {
        size_t at = i < fixed.count ? fixed.first + i * fixed.step
                                    : movable.first + (i - fixed.count) * movable.step;

        if (with_uses)
            reply_array(call->reply, 2);
        reply_bulk(call->reply, argv[at]);
        if (with_uses)
            command_reply_words(call->reply, specs[i ? spec_count - 1 : 0].use);
    }
}

static void command_getkeys(struct call *call)
{
    reply_keys(call, false);
}

static void command_getkeysandflags(struct call *call)
{
    reply_keys(call, true);
}

static const struct command rows[] = {
    {"command", command_info, -1, 0, NO_KEYS, "", "Describes the commands."},
    {"command|count", command_count, 2, 0, NO_KEYS, "", "The number of commands."},
    {"command|list", command_list, -2, 0, NO_KEYS,
     "[FILTERBY <MODULE module-name | ACLCAT category | PATTERN pattern>]",
     "The names of commands and subcommands."},
    {"command|info", command_info, -2, 0, NO_KEYS, "[command-name ...]",
     "The arity, flags and keys of some commands, or of all."},
    {"command|docs", command_docs, -2, 0, NO_KEYS, "[command-name ...]",
     "The summary and arguments of some commands, or of all."},
    {"command|getkeys", command_getkeys, -3, 0, NO_KEYS, "command [arg ...]",
     "The keys in a request."},
    {"command|getkeysandflags", command_getkeysandflags, -3, 0, NO_KEYS, "command [arg ...]",
     "The keys in a request, each with how it may be used."},
    HELP_ROW("command"),
};

COMMAND_FAMILY(command_commands, "server", rows);
