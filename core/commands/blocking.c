#include "core/commands/blocking.h"

#include <math.h>

#include "core/base/number.h"
#include "core/commands/aof.h"
#include "core/commands/dispatch.h"
#include "core/expiry.h"
#include "core/limits.h"
#include "core/replicate/replicas.h"

bool blocking_parse_timeout(struct call *call, struct bytes argument, int64_t *timeout_ms)
{
    long double seconds;

    if (!number_parse_long_double(argument, &seconds))
        return call_fail(call, "ERR timeout is not a float or out of range");

    long double milliseconds = ceill(seconds * 1000);
    if (milliseconds < 0)
        return call_fail(call, "ERR timeout is negative");
    if (milliseconds > (long double)(INT64_MAX - call->server->now_ms))
        return call_fail(call, "ERR timeout is out of range");
    *timeout_ms = (int64_t)milliseconds;
    return true;
}

bool blocking_parse_milliseconds(struct call *call, struct bytes argument, int64_t *timeout_ms)
{
    if (!number_parse(argument, timeout_ms))
        return call_fail(call, "ERR timeout is not an integer or out of range");
    if (*timeout_ms < 0)
        return call_fail(call, "ERR timeout is negative");
    return *timeout_ms <= INT64_MAX - call->server->now_ms ||
           call_fail(call, "ERR timeout is out of range");
}

int64_t blocking_deadline(int64_t now, int64_t timeout_ms)
{
    return timeout_ms && timeout_ms < (NEVER - now) / MILLISECOND ? now + timeout_ms * MILLISECOND
                                                                  : NEVER;
}

bool blocking_park(struct call *call, enum wait_reason reason, int64_t timeout_ms)
{
    struct server *server = call->server;
    struct client *client = call->client;
    struct wait *wait = &client->wait;

    /* A pause holds a command before it is queued or run. */
    if (client->modes & (CLIENT_IN_MULTI | CLIENT_APPLIES | CLIENT_SCRIPT) &&
        reason != WAIT_UNPAUSE)
        return false;
    *wait = (struct wait){
        .command = call_save(call),
        .reason = reason,
        .deadline = blocking_deadline(server->now, timeout_ms),
    };
    if (wait->command) {
        TAILQ_INSERT_TAIL(&server->waiting.blocked[reason], client, wait.link);
        server->waiting.clients++;
        server->waiting.with_deadline += wait->deadline != NEVER;
    }
    return true;
}

bool blocking_wait(struct call *call, size_t first, size_t count, enum value_type type,
                   int64_t timeout_ms)
{
    struct client *client = call->client;
    struct wait *wait = &client->wait;

    /* It keeps its deadline, and its place in each line. */
    if (wait->command) {
        wait->renewed = true;
        return true;
    }
    if (!blocking_park(call, WAIT_KEY, timeout_ms))
        return false;
    wait->type = type;
    for (size_t i = first; wait->command && i < first + count; i++)
        roster_tie(&call->server->waiting.keys[client->database], call->argv[i], client,
                   &wait->keys);
    return true;
}

/* Its command has been answered, from `mark` on. */
static void resume(struct server *server, struct client *client, size_t mark)
{
    waiting_end(server, client);
    client->active = server->now;
    client_end_reply(server, client, mark);
    client_end_push(server, client);
}

static void run_again(struct server *server, struct client *client)
{
    size_t mark = reply_mark(&client->reply);

    client->wait.renewed = false;
    dispatch_again(server, client);
    client_note_reply(client, mark);
    if (client->wait.renewed)
        client_end_reply(server, client, mark);
    else
        resume(server, client, mark);
}

/* A command unties no client but its own, so the next in line is still there after it. */
static void serve_key(struct server *server, struct topic *topic)
{
    struct keyspace *space = &server->spaces[topic->roster - server->waiting.keys];

    for (struct tie *tie = TAILQ_FIRST(&topic->ties), *next; tie; tie = next) {
        const struct entry *entry = expiry_find(server, space, topic_name(topic), false).entry;
        struct client *client = tie->ends.client;

        if (!entry)
            return;
        next = TAILQ_NEXT(tie, of_topic);
        if (client->fate == CLIENT_OPEN && client->wait.type == value_type(entry))
            run_again(server, client);
    }
}

void blocking_serve(struct server *server)
{
    for (struct topic *topic; (topic = waiting_take_ready(&server->waiting));) {
        serve_key(server, topic);
        topic_release(topic);
    }
}

void blocking_give_up(struct server *server, struct client *client, const char *error)
{
    size_t mark = reply_mark(&client->reply);

    if (error)
        reply_error(&client->reply, "%s", error);
    else if (client->wait.reason == WAIT_REPLICAS)
        reply_integer(&client->reply, replicas_count_at(server, client->wait.offset));
    else if (client->wait.reason == WAIT_DISKS)
        waitaof_reply(server, client);
    else
        reply_null_array(&client->reply);
    dispatch_count(server, client, client->wait.command->request.verb);
    resume(server, client, mark);
}

void blocking_give_up_all(struct server *server, enum wait_reason reason, const char *error)
{
    FOR_EACH_BLOCKED(client, server, reason)
        blocking_give_up(server, client, error);
}

void blocking_restart(struct server *server, struct client *client)
{
    struct saved_request *command = waiting_take_command(server, client);

    client->active = server->now;
    stopwatch_read(&server->stopwatch);
    dispatch(server, client, &command->request);
    request_free(server->heap, command);
    limits_check_output(server, client);
    client_wake(server, client);
}
