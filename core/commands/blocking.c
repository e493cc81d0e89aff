#include "core/commands/blocking.h"

#include <math.h>

#include "core/base/number.h"
#include "core/commands/dispatch.h"
#include "core/expiry.h"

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

static int64_t deadline_after(int64_t now, int64_t timeout_ms)
{
    return timeout_ms && timeout_ms < (NEVER - now) / MILLISECOND ? now + timeout_ms * MILLISECOND
                                                                  : NEVER;
}

bool blocking_wait(struct call *call, size_t first, size_t count, enum value_type type,
                   int64_t timeout_ms)
{
    struct server *server = call->server;
    struct client *client = call->client;
    struct wait *wait = &client->wait;

    if (client->modes & (CLIENT_IN_MULTI | CLIENT_APPLIES))
        return false;
    /* It keeps its deadline, and its place in each line. */
    if (wait->command) {
        wait->renewed = true;
        return true;
    }
    *wait = (struct wait){
        .command = call_save(call),
        .deadline = deadline_after(server->now, timeout_ms),
        .type = type,
    };
    if (!wait->command)
        return true;
    for (size_t i = first; i < first + count; i++)
        roster_tie(&server->waiting.keys[client->database], call->argv[i], client, &wait->keys);
    server->waiting.clients++;
    server->waiting.with_deadline += wait->deadline != NEVER;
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
        const struct entry *entry = expiry_find(server, space, topic_name(topic)).entry;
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
    else
        reply_null_array(&client->reply);
    dispatch_count(server, client, client->wait.command->request.verb);
    resume(server, client, mark);
}
