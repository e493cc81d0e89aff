/* Choosing a role, what replicas say to their primary, and waiting for them. */
#include "core/base/memory.h"
#include "core/base/number.h"
#include "core/commands/aof.h"
#include "core/commands/blocking.h"
#include "core/config/primary.h"
#include "core/replicate/replicas.h"
#include "core/replicate/upstream.h"

/* ---- The role ---- */

static void set_primary(struct server *server, struct bytes value)
{
    memory_free_copy(server->heap, server->config.replication.primary);
    server->config.replication.primary = memory_copy(server->heap, value);
    server_apply_config(server);
}

static void follow(struct call *call, struct bytes host, int64_t port)
{
    struct server *server = call->server;
    struct link_status link = upstream_status(server);
    struct buffer value = {.heap = server->heap};

    if (!server->replication.following || port != link.port || !bytes_is(host, link.host)) {
        buffer_printf(&value, "%.*s %d", (int)host.len, host.data, (int)port);
        set_primary(server, buffer_bytes(&value));
        buffer_free(&value);
        reply_ok(call->reply);
    } else if (link.halted) {
        upstream_restart(server);
        reply_ok(call->reply);
    } else {
        reply_status(call->reply, "OK Already connected to specified master");
    }
}

static void replicaof(struct call *call)
{
    int64_t port;

    if (bytes_is(call->argv[1], "no") && bytes_is(call->argv[2], "one")) {
        set_primary(call->server, bytes_of(""));
        reply_ok(call->reply);
    } else if (!host_is_plain(call->argv[1])) {
        call_fail(call, "ERR Invalid master host");
    } else if (call_integer_in(call, call->argv[2], 0, UINT16_MAX, "ERR Invalid master port",
                               &port)) {
        follow(call, call->argv[1], port);
    }
}

static void describe_as_primary(struct reply *reply, const struct server *server)
{
    size_t count = 0;

    reply_array(reply, 3);
    reply_text(reply, "master");
    reply_integer(reply, server->replication.history.end);

    size_t mark = reply_mark(reply);
    FOR_EACH_REPLICA(replica, server) {
        char digits[INTEGER_TEXT_SIZE];

        if (replica->phase != REPLICA_ONLINE || !replica_is_listed(replica))
            continue;
        reply_array(reply, 3);
        reply_bulk(reply, replica->host);
        reply_bulk(reply, number_format(replica->port, digits));
        reply_bulk(reply, number_format(replica->acked, digits));
        count++;
    }
    reply_open_at(reply, mark, REPLY_ARRAY, count);
}

static void describe_as_replica(struct reply *reply, const struct server *server)
{
    static const char *const phases[] = {
        [LINK_DOWN] = "connect",   [LINK_RESOLVING] = "connecting", [LINK_GREETING] = "handshake",
        [LINK_RECEIVING] = "sync", [LINK_LOADING] = "sync",         [LINK_UP] = "connected",
    };
    struct link_status link = upstream_status(server);

    reply_array(reply, 5);
    reply_text(reply, "slave");
    reply_text(reply, link.host);
    reply_integer(reply, link.port);
    reply_text(reply, phases[link.phase]);
    reply_integer(reply, link.phase == LINK_UP ? server->replication.history.end : -1);
}

static void role(struct call *call)
{
    if (call->server->replication.following)
        describe_as_replica(call->reply, call->server);
    else
        describe_as_primary(call->reply, call->server);
}

/* ---- Becoming a replica of this server ---- */

static bool may_sync(struct call *call)
{
    const struct server *server = call->server;

    if (server->replication.following && upstream_status(server).phase != LINK_UP)
        return call_fail(call, "NOMASTERLINK Can't SYNC while not connected with my master");
    return !(call->client->modes & (CLIENT_MONITOR | CLIENT_SUBSCRIBED)) ||
           call_fail(call, "ERR SYNC and PSYNC are invalid with pending output");
}

static void sync_command(struct call *call)
{
    if (!may_sync(call))
        return;

    struct replica *replica = replica_of(call->server, call->client);
    replica->is_plain = true;
    replica_attach(call->server, replica, bytes_of("?"), -1);
}

/* The FAILOVER command of Redis and Valkey has a primary hand its role over this way. */
static bool take_over(struct call *call)
{
    struct server *server = call->server;

    if (!server->replication.following)
        return call_fail(call, "ERR PSYNC FAILOVER can't be sent to a master.");
    if (!bytes_is(call->argv[1], server->replication.history.id))
        return call_fail(call, "ERR PSYNC FAILOVER replid must match my replid.");
    set_primary(server, bytes_of(""));
    return true;
}

static void psync(struct call *call)
{
    int64_t next;

    if (call_integer(call, call->argv[2], &next) &&
        (call->argc == 3 || !bytes_is(call->argv[3], "failover") || take_over(call)) &&
        may_sync(call))
        replica_attach(call->server, replica_of(call->server, call->client), call->argv[1],
                       next > 0 ? next - 1 : -1);
}

static bool take_setting(struct call *call, struct bytes name, struct bytes value)
{
    struct replica *replica = replica_of(call->server, call->client);
    int64_t number;

    if (bytes_is(name, "listening-port"))
        return call_integer(call, value, &replica->port);
    if (bytes_is(name, "ip-address")) {
        if (!host_is_plain(value))
            return call_fail(call, "ERR REPLCONF ip-address is not a name or an address");
        memory_free_copy(call->server->heap, replica->host);
        replica->host = memory_copy(call->server->heap, value);
    } else if (bytes_is(name, "rdb-only")) {
        if (!call_integer_in(call, value, 0, 1, NULL, &number))
            return false;
        replica->wants_snapshot_only = number;
    } else if (bytes_is(name, "capa")) {
        replica->takes_new_id |= bytes_is(value, "psync2");
    } else if (bytes_is(name, "version")) {
        replica->is_valkey = true;
    } else if (!bytes_is(name, "rdb-no-compress") && !bytes_is(name, "rdb-no-checksum")) {
        reply_error(call->reply, "ERR Unrecognized REPLCONF option: %.*s", BYTES_SHOWN(name));
        return false;
    }
    return true;
}

static void take_acknowledgement(struct server *server, struct replica *replica, struct bytes text)
{
    int64_t offset;

    if (!number_parse(text, &offset))
        return;
    replica->has_acked = true;
    replica->acked = offset > replica->acked ? offset : replica->acked;
    replica->acked_at = server->now;
    FOR_EACH_BLOCKED(client, server, WAIT_REPLICAS)
        if (replicas_count_at(server, client->wait.offset) >= client->wait.replicas)
            blocking_give_up(server, client, NULL);
}

/* ACK and GETACK are never answered, and what a replica said before its sync stands. */
static void replconf(struct call *call)
{
    struct client *client = call->client;

    if (call->argc % 2 == 0) {
        call_fail_syntax(call);
        return;
    }
    /* "ACK offset FACK offset" comes from one that has a log. */
    if (client->modes & CLIENT_REPLICA && call->argc >= 3 && bytes_is(call->argv[1], "ack")) {
        client->replica->has_log = call->argc >= 5 && bytes_is(call->argv[3], "fack") &&
                                   number_parse(call->argv[4], &client->replica->synced);
        waitaof_serve(call->server);
    }
    for (size_t i = 1; i < call->argc; i += 2) {
        bool acknowledges = bytes_is(call->argv[i], "ack");

        if (acknowledges && client->modes & CLIENT_REPLICA)
            take_acknowledgement(call->server, client->replica, call->argv[i + 1]);
        if (acknowledges || bytes_is(call->argv[i], "getack") || client->modes & CLIENT_REPLICA ||
            !take_setting(call, call->argv[i], call->argv[i + 1]))
            return;
    }
    reply_ok(call->reply);
}

/* ---- Waiting ---- */

static void wait_command(struct call *call)
{
    struct server *server = call->server;
    int64_t offset = server->replication.last_write;
    int64_t count = replicas_count_at(server, offset);
    int64_t wanted;
    int64_t timeout_ms;

    if (server->replication.following) {
        call_fail(call, "ERR WAIT cannot be used with replica instances.");
        return;
    }
    if (!call_integer(call, call->argv[1], &wanted) ||
        !blocking_parse_milliseconds(call, call->argv[2], &timeout_ms))
        return;
    if (count >= wanted || !blocking_park(call, WAIT_REPLICAS, timeout_ms)) {
        reply_integer(call->reply, count);
        return;
    }
    call->client->wait.offset = offset;
    call->client->wait.replicas = wanted;
    replication_ask_for_acks(server);
}

enum {
    SYNCS = COMMAND_ADMIN | COMMAND_NO_MULTI
};

static const struct command rows[] = {
    {"replicaof", replicaof, 3, COMMAND_ADMIN, NO_KEYS, "<host port | NO ONE>",
     "Makes the server a replica of another, or a primary."},
    {"slaveof", replicaof, 3, COMMAND_ADMIN, NO_KEYS, "<host port | NO ONE>",
     "The same as REPLICAOF."},
    {"role", role, 1, COMMAND_FAST, NO_KEYS, "", "The server's role, offset and links."},
    {"wait", wait_command, 3, COMMAND_BLOCKING, NO_KEYS, "numreplicas timeout",
     "Waits until so many replicas have all writes so far, and counts them."},
    {"psync", psync, -3, SYNCS, NO_KEYS, "replicationid offset [FAILOVER]",
     "Makes the connection a replica, which goes on from an offset if it can."},
    {"sync", sync_command, 1, SYNCS, NO_KEYS, "", "Sends a snapshot, and then every write."},
    {"replconf", replconf, -1, COMMAND_ADMIN | COMMAND_FOR_REPLICAS, NO_KEYS,
     "[option value [option value ...]]",
     "What a replica says of itself, and how far it has come."},
};

COMMAND_FAMILY(replication_commands, "server", rows);
