#include "core/commands/slowlog.h"

#include <stdlib.h>

#include "core/commands/secrets.h"

enum {
    SHOWN_ARGUMENTS = 32,
    SHOWN_BYTES = 128,
    DEFAULT_COUNT = 10,
};

/* It is kept as its part of the reply to SLOWLOG GET, which is the same in both protocols. */
struct slow_command {
    TAILQ_ENTRY(slow_command) link;
    size_t len;
    char reply[];
};

static void describe_text(struct reply *reply, struct bytes text)
{
    size_t mark = reply_mark(reply);

    buffer_append(&reply->buffer, text.data, text.len < SHOWN_BYTES ? text.len : SHOWN_BYTES);
    if (text.len > SHOWN_BYTES)
        buffer_printf(&reply->buffer, "... (%zu more bytes)", text.len - SHOWN_BYTES);
    reply_bulk_from(reply, mark);
}

static void describe_arguments(struct reply *reply, const struct call *call)
{
    bool cut = call->argc > SHOWN_ARGUMENTS;
    size_t shown = cut ? SHOWN_ARGUMENTS - 1 : call->argc;

    reply_array(reply, shown + cut);
    for (size_t i = 0; i < shown; i++)
        describe_text(reply, secrets_hide(call, i));
    if (cut) {
        size_t mark = reply_mark(reply);

        buffer_printf(&reply->buffer, "... (%zu more arguments)", call->argc - shown);
        reply_bulk_from(reply, mark);
    }
}

static void describe(struct reply *reply, const struct call *call, int64_t duration_us)
{
    const struct client *client = call->client;

    reply_array(reply, 6);
    reply_integer(reply, call->server->slowlog.next_id++);
    reply_integer(reply, call->server->now_ms / 1000);
    reply_integer(reply, duration_us);
    describe_arguments(reply, call);
    reply_text(reply, client->origin.address);
    describe_text(reply, client->name.len ? client->name : bytes_of(""));
}

static void add(struct slowlog *log, struct bytes reply)
{
    struct slow_command *command = malloc(sizeof *command + reply.len);

    if (!command)
        return;
    command->len = reply.len;
    memcpy(command->reply, reply.data, reply.len);
    TAILQ_INSERT_HEAD(&log->commands, command, link);
    log->count++;
}

void slowlog_note(const struct call *call, int64_t duration_ns)
{
    struct server *server = call->server;
    int64_t threshold_us = server->config.slowlog_log_slower_than;
    struct reply description = {.buffer.heap = server->heap};

    /* The commands of a transaction are logged one by one. */
    if (threshold_us < 0 || duration_ns / MICROSECOND < threshold_us ||
        call->verb->row->flags & COMMAND_RUNS_QUEUE)
        return;
    describe(&description, call, duration_ns / MICROSECOND);
    if (!description.buffer.failed)
        add(&server->slowlog, buffer_bytes(&description.buffer));
    buffer_free(&description.buffer);
    slowlog_trim(&server->slowlog, (size_t)server->config.slowlog_max_len);
}

void slowlog_trim(struct slowlog *log, size_t count)
{
    for (; log->count > count; log->count--) {
        struct slow_command *oldest = TAILQ_LAST(&log->commands, slow_commands);

        TAILQ_REMOVE(&log->commands, oldest, link);
        free(oldest);
    }
}

static void slowlog_get(struct call *call)
{
    const struct slowlog *log = &call->server->slowlog;
    const struct slow_command *command = TAILQ_FIRST(&log->commands);
    int64_t wanted = DEFAULT_COUNT;

    if (call->argc > 3) {
        call_fail_subcommand(call);
        return;
    }
    if (call->argc == 3 &&
        !call_integer_in(call, call->argv[2], -1, INT64_MAX,
                         "ERR count should be greater than or equal to -1", &wanted))
        return;

    size_t count = (size_t)wanted < log->count ? (size_t)wanted : log->count;
    reply_array(call->reply, count);
    for (; count--; command = TAILQ_NEXT(command, link))
        buffer_append(&call->reply->buffer, command->reply, command->len);
}

static void slowlog_len(struct call *call)
{
    reply_count(call->reply, call->server->slowlog.count);
}

static void slowlog_reset(struct call *call)
{
    slowlog_trim(&call->server->slowlog, 0);
    reply_ok(call->reply);
}

static const struct command rows[] = {
    {"slowlog", NULL, -2, 0, NO_KEYS, "", "The log of slow commands."},
    {"slowlog|get", slowlog_get, -2, COMMAND_ADMIN, NO_KEYS, "[count]",
     "The newest entries: 10 unless a count is given, and all for -1."},
    {"slowlog|len", slowlog_len, 2, COMMAND_ADMIN, NO_KEYS, "", "The number of entries."},
    {"slowlog|reset", slowlog_reset, 2, COMMAND_ADMIN, NO_KEYS, "", "Empties the log."},
    HELP_ROW("slowlog"),
};

COMMAND_FAMILY(slowlog_commands, "server", rows);
