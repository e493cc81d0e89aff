/* The handshake, and the state of one connection. */
#include "core/base/number.h"
#include "core/commands/call.h"
#include "core/commands/dispatch.h"
#include "core/commands/info.h"

static void ping(struct call *call)
{
    if (call->argc > 2) {
        call_fail_arity(call);
    } else if (call->client->modes & CLIENT_SUBSCRIBED && !call->reply->resp3) {
        reply_array(call->reply, 2);
        reply_text(call->reply, "pong");
        reply_bulk(call->reply, call->argc == 2 ? call->argv[1] : bytes_of(""));
    } else if (call->argc == 2) {
        reply_bulk(call->reply, call->argv[1]);
    } else {
        reply_status(call->reply, "PONG");
    }
}

static void echo(struct call *call)
{
    reply_bulk(call->reply, call->argv[1]);
}

static void select_command(struct call *call)
{
    if (call_database(call, call->argv[1], &call->client->database))
        reply_ok(call->reply);
}

static void quit(struct call *call)
{
    reply_ok(call->reply);
    call->client->fate = CLIENT_CLOSING;
}

static void reset(struct call *call)
{
    client_reset(call->server, call->client);
    reply_status(call->reply, "RESET");
}

static void agree(struct call *call)
{
    reply_ok(call->reply);
}

/* Takes a time that depends only on the length of the attempt. `secret` is not empty. */
static bool is_secret(struct bytes attempt, struct bytes secret)
{
    size_t difference = attempt.len ^ secret.len;

    for (size_t i = 0; i < attempt.len; i++)
        difference |= (unsigned char)(attempt.data[i] ^ secret.data[i % secret.len]);
    return difference == 0;
}

static bool log_in(struct call *call, struct bytes user, struct bytes password)
{
    struct bytes secret = call->server->config.requirepass;

    if (!bytes_equal(user, bytes_of("default")) || (secret.len && !is_secret(password, secret)))
        return call_fail(call, "WRONGPASS invalid username-password pair or user is disabled.");
    call->client->authenticated = true;
    return true;
}

static void auth(struct call *call)
{
    if (call->argc > 3)
        call_fail_syntax(call);
    else if (call->argc == 2 && !call->server->config.requirepass.len)
        call_fail(call, "ERR AUTH <password> called without any password configured for the "
                        "default user. Are you sure your configuration is correct?");
    else if (log_in(call, call->argc == 3 ? call->argv[1] : bytes_of("default"),
                    call->argv[call->argc - 1]))
        reply_ok(call->reply);
}

struct greeting {
    int64_t protocol;
    const struct bytes *credentials; /* a user and a password */
    const struct bytes *name;
};

static bool parse_greeting(struct call *call, struct greeting *greeting)
{
    if (call->argc > 1 && !number_parse(call->argv[1], &greeting->protocol))
        return call_fail(call, "ERR Protocol version is not an integer or out of range");
    if (greeting->protocol != 2 && greeting->protocol != 3)
        return call_fail(call, "NOPROTO unsupported protocol version");
    for (size_t i = 2; i < call->argc; i++) {
        if (bytes_is(call->argv[i], "auth") && i + 2 < call->argc) {
            greeting->credentials = &call->argv[i + 1];
            i += 2;
        } else if (bytes_is(call->argv[i], "setname") && i + 1 < call->argc) {
            greeting->name = &call->argv[++i];
        } else {
            reply_error(call->reply, "ERR Syntax error in HELLO option '%.*s'",
                        BYTES_SHOWN(call->argv[i]));
            return false;
        }
    }
    return true;
}

static void describe_server(const struct call *call)
{
    struct reply *reply = call->reply;

    reply_open(reply, REPLY_MAP, 7);
    reply_text(reply, "server");
    reply_text(reply, "redis");
    reply_text(reply, "version");
    reply_text(reply, REDIS_VERSION);
    reply_text(reply, "proto");
    reply_integer(reply, reply->resp3 ? 3 : 2);
    reply_text(reply, "id");
    reply_count(reply, call->client->id);
    reply_text(reply, "mode");
    reply_text(reply, "standalone");
    reply_text(reply, "role");
    reply_text(reply, call->server->replication.following ? "replica" : "master");
    reply_text(reply, "modules");
    reply_array(reply, 0);
}

static void hello(struct call *call)
{
    struct greeting greeting = {.protocol = call->reply->resp3 ? 3 : 2};

    if (!parse_greeting(call, &greeting) ||
        (greeting.credentials && !log_in(call, greeting.credentials[0], greeting.credentials[1])))
        return;
    if (dispatch_needs_password(call->server, call->client)) {
        call_fail(call, "NOAUTH HELLO must be called with the client already authenticated, "
                        "otherwise the HELLO <proto> AUTH <user> <pass> option can be used to "
                        "authenticate the client and select the RESP protocol version at the same "
                        "time");
        return;
    }
    if (greeting.name && !client_set_name(call->client, *greeting.name))
        return;
    call->reply->resp3 = greeting.protocol == 3;
    describe_server(call);
}

enum {
    IN_ANY_STATE = COMMAND_FAST | COMMAND_NO_AUTH | COMMAND_UNQUEUED | COMMAND_FOR_SUBSCRIBERS
};

static const struct command rows[] = {
    {"ping", ping, -1, COMMAND_FAST | COMMAND_FOR_SUBSCRIBERS | COMMAND_NOT_STALE, NO_KEYS,
     "[message]", "Answers PONG, or the message."},
    {"echo", echo, 2, COMMAND_FAST, NO_KEYS, "message", "Answers with the message."},
    {"select", select_command, 2, COMMAND_FAST, NO_KEYS, "index",
     "Changes the connection's database."},
    {"quit", quit, -1, IN_ANY_STATE, NO_KEYS, "", "Closes the connection."},
    {"reset", reset, 1, IN_ANY_STATE, NO_KEYS, "", "Makes the connection as good as new."},
    {"readonly", agree, 1, COMMAND_FAST, NO_KEYS, "", "Has no effect outside a cluster."},
    {"readwrite", agree, 1, COMMAND_FAST, NO_KEYS, "", "Has no effect outside a cluster."},
    {"auth", auth, -2, COMMAND_FAST | COMMAND_NO_AUTH, NO_KEYS, "[username] password",
     "Gives the password."},
    {"hello", hello, -1, COMMAND_FAST | COMMAND_NO_AUTH, NO_KEYS,
     "[protover [AUTH username password] [SETNAME clientname]]",
     "Chooses the protocol, and describes the server."},
};

COMMAND_FAMILY(connection_commands, "connection", rows);
