#include "core/net/connection.h"

#include <sys/socket.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/limits.h"
#include "core/net/batch.h"
#include "core/net/socket.h"
#include "core/replicate/replicas.h"
#include "core/replicate/upstream.h"

/* After this long a client must let the others have their turns. */
#define TURN_TIME (2 * MILLISECOND)

enum {
    /* Replies are written once, after all requests, unless there are this many bytes of them. */
    EARLY_WRITE_BYTES = OUTPUT_SCRATCH_SIZE / 4,
    /* One turn reads or writes no more, so that other clients get theirs. */
    READ_LIMIT = 1 << 20,
    WRITE_LIMIT = 4 << 20,
    RESERVED_FDS = 32,
};

struct connection {
    struct watch watch;
    struct network *network;
    struct parse_progress progress;
    bool ended;      /* it will send no more */
    bool deaf;       /* it takes no more replies, which are dropped */
    bool jammed;     /* the socket was full at the last write */
    bool running;    /* its requests, which a busy script may have interrupted */
    bool unfinished; /* its last turn ended with requests still to run */
    bool withheld;   /* its replies wait for the log */
    LIST_ENTRY(connection) withheld_link;
    struct client client;
};

static struct connection *connection_of(struct client *client)
{
    return (struct connection *)((char *)client - offsetof(struct connection, client));
}

static void close_connection(struct connection *connection)
{
    struct server *server = connection->network->server;

    log_write(&server->log, LOG_VERBOSE, "Closed %s", connection->client.origin.address);
    if (connection->withheld)
        LIST_REMOVE(connection, withheld_link);
    loop_watch(&connection->network->loop, &connection->watch, 0);
    close(connection->watch.fd);
    client_leave(server, &connection->client);
    heap_free_pinned(server->heap, connection, sizeof *connection);
}

static void receive(struct connection *connection)
{
    struct stats *stats = &connection->network->server->stats;
    struct buffer *input = &connection->client.input;
    char *end = buffer_reserve(input, INPUT_SCRATCH_SIZE / 4);

    if (!end)
        return;

    size_t room = input->capacity - input->end;
    ssize_t count = recv(connection->watch.fd, end, room < READ_LIMIT ? room : READ_LIMIT, 0);
    if (count > 0) {
        input->end += (size_t)count;
        stats->reads++;
        stats->bytes_in += (size_t)count;
    } else if (count == 0 || !socket_would_block()) {
        connection->ended = connection->deaf = true;
    }
}

/* Takes the result of a write of `wanted` bytes, and returns how many went. */
static size_t note_sent(struct connection *connection, ssize_t count, size_t wanted)
{
    struct server *server = connection->network->server;

    connection->deaf = count < 0 && !socket_would_block();
    connection->jammed = count != (ssize_t)wanted;
    if (count <= 0)
        return 0;
    connection->client.active = server->now;
    server->stats.writes++;
    server->stats.bytes_out += (size_t)count;
    return (size_t)count;
}

static size_t send_through(struct reply *reply, struct bytes value)
{
    struct client *client = (struct client *)((char *)reply - offsetof(struct client, reply));
    struct connection *connection = connection_of(client);
    struct bytes pending = buffer_bytes(&reply->buffer);
    bool whole = value.len <= WRITE_LIMIT;
    struct iovec parts[] = {{(char *)pending.data, pending.len},
                            {(char *)value.data, whole ? value.len : WRITE_LIMIT},
                            {"\r\n", whole ? 2 : 0}};

    if (connection->deaf || connection->jammed || reply->buffer.failed ||
        aof_withholds(&connection->network->server->aof))
        return 0;

    if (value.len > client->largest_reply)
        client->largest_reply = value.len;

    ssize_t count =
        sendmsg(connection->watch.fd,
                &(struct msghdr){.msg_iov = parts, .msg_iovlen = LENGTH_OF(parts)}, MSG_NOSIGNAL);
    size_t sent = note_sent(connection, count, pending.len + value.len + 2);
    buffer_consume(&reply->buffer, sent < pending.len ? sent : pending.len);
    return sent < pending.len ? 0 : sent - pending.len;
}

static void transmit(struct connection *connection)
{
    struct server *server = connection->network->server;
    struct buffer *output = &connection->client.reply.buffer;

    if (aof_withholds(&server->aof) && !connection->deaf)
        return;
    if (connection->client.modes & CLIENT_UNCONFIRMED)
        aof_confirm(server, &connection->client);

    struct bytes pending = buffer_bytes(output);
    if (pending.len && !connection->deaf && !connection->jammed) {
        ssize_t count = send(connection->watch.fd, pending.data,
                             pending.len < WRITE_LIMIT ? pending.len : WRITE_LIMIT, MSG_NOSIGNAL);

        buffer_consume(output, note_sent(connection, count, pending.len));
    }
    if (connection->deaf)
        buffer_free(output);
}

static bool has_feed(const struct connection *connection)
{
    return connection->client.modes & CLIENT_REPLICA && !connection->deaf &&
           replica_has_output(connection->network->server, connection->client.replica);
}

/* A replica's snapshot and stream come after the replies to its handshake. */
static void feed(struct connection *connection)
{
    struct server *server = connection->network->server;
    struct client *client = &connection->client;

    if (has_feed(connection) && !connection->jammed && !buffer_length(&client->reply.buffer) &&
        !aof_withholds(&server->aof)) {
        connection->ended = connection->deaf =
            !replica_transmit(server, client->replica, WRITE_LIMIT);
        connection->jammed = has_feed(connection);
    }
    limits_check_output(server, client);
}

/* A client that has gone still has its complete requests run, so that no write is lost. */
static bool run_batch(struct connection *connection)
{
    struct network *network = connection->network;
    struct client *client = &connection->client;
    struct buffer *output = &client->reply.buffer;

    if (buffer_length(output) >= EARLY_WRITE_BYTES || connection->deaf)
        transmit(connection);
    /* A failed buffer takes nothing, which saves building replies for nobody. */
    output->failed |= connection->deaf;

    bool ran = batch_run(network->server, client, &connection->progress, &network->arguments);
    output->failed &= !connection->deaf;
    return ran;
}

/* False if time ran out first. A jammed socket would give no further turn, but there the hold on
 * the client ends this one. Nor is a client left over the query limit with requests that can run.
 */
static bool run_requests(struct connection *connection)
{
    struct server *server = connection->network->server;
    struct client *client = &connection->client;

    for (int64_t end = NEVER; buffer_length(&client->input);) {
        server_read_clock(server);
        end = earlier(end, server->now + TURN_TIME);
        if (server->now >= end && (!connection->jammed || connection->deaf) &&
            limits_input_fits(server, client))
            return false;
        client->active = server->now;
        /* At a high budget the defragmenter needs more turns than the event loop has. */
        server_run_timers(server);
        if (!run_batch(connection))
            break;
    }
    return true;
}

/* What the connection is waiting for. With nothing, it is over. */
static uint32_t awaited_events(const struct connection *connection)
{
    const struct client *client = &connection->client;
    bool more_to_do =
        client->owed_turn || buffer_length(&client->reply.buffer) || has_feed(connection);
    /* An ended socket is always readable, even if it is too full to write to. */
    bool listening = client->fate == CLIENT_OPEN && (!connection->ended || connection->unfinished);

    /* What a blocked client took after it had gone would be lost. */
    if (client->fate == CLIENT_DROPPED || (client->wait.command && connection->deaf))
        return 0;
    return (listening ? EPOLLIN : 0) | (more_to_do ? EPOLLOUT : 0);
}

static void end_turn(struct connection *connection)
{
    struct network *network = connection->network;
    struct client *client = &connection->client;

    if (client->fate != CLIENT_DROPPED)
        transmit(connection);
    if (client->fate != CLIENT_DROPPED && client->modes & CLIENT_REPLICA)
        feed(connection);
    buffer_settle(&client->input);
    buffer_settle(&client->reply.buffer);
    if (aof_withholds(&network->server->aof)) {
        if (!connection->withheld)
            LIST_INSERT_HEAD(&network->withheld, connection, withheld_link);
        connection->withheld = true;
        return;
    }
    limits_review(network->server, client);

    uint32_t awaited = awaited_events(connection);
    if (!awaited || !loop_watch(&network->loop, &connection->watch, awaited))
        close_connection(connection);
}

static void serve(struct watch *watch, uint32_t events)
{
    struct connection *connection = (struct connection *)watch;
    struct network *network = connection->network;
    struct client *client = &connection->client;

    buffer_borrow(&client->input, network->input_scratch, INPUT_SCRATCH_SIZE);
    if (!buffer_length(&client->reply.buffer))
        buffer_borrow(&client->reply.buffer, network->output_scratch, OUTPUT_SCRATCH_SIZE);
    if (events & ~(uint32_t)EPOLLIN) {
        connection->jammed = false;
        server_read_clock(network->server);
    }
    if (events & ~(uint32_t)EPOLLOUT && client->fate == CLIENT_OPEN && !connection->unfinished)
        receive(connection);
    if (client->cut_off && !connection->deaf) {
        shutdown(watch->fd, SHUT_RDWR);
        connection->deaf = true;
    }
    connection->running = true;
    connection->unfinished = !run_requests(connection);
    connection->running = false;
    client->owed_turn = connection->unfinished || limits_hold(network->server, client);
    end_turn(connection);
}

/* The scratch space and the network's arguments are lent out, to the client whose turn it is. */
void connection_serve_aside(struct watch *watch)
{
    if (watch->ready != serve)
        return;

    struct connection *connection = (struct connection *)watch;
    struct server *server = connection->network->server;
    struct client *client = &connection->client;
    if (connection->running || client == server->clients.running || client->wait.command ||
        client->modes & CLIENT_REPLICA || client->fate == CLIENT_DROPPED || client->cut_off)
        return;

    struct arguments arguments;
    arguments_init(&arguments, server->heap);
    connection->jammed = false;
    if (client->fate == CLIENT_OPEN && !limits_hold(server, client))
        receive(connection);
    while (batch_run(server, client, &connection->progress, &arguments))
        continue;
    arguments_free(&arguments);
    transmit(connection);
    limits_review(server, client);
    if (connection->deaf || (client->fate != CLIENT_OPEN && !buffer_length(&client->reply.buffer)))
        close_connection(connection);
    else
        client_wake(server, client);
}

void connections_serve_woken(struct network *network)
{
    for (struct client *client; (client = clients_take_woken(&network->server->clients));) {
        if (client->modes & CLIENT_APPLIES)
            upstream_serve(network->server);
        else
            serve(&connection_of(client)->watch, 0);
    }
    aof_flush(network->server);
    for (struct connection *connection; (connection = LIST_FIRST(&network->withheld));) {
        LIST_REMOVE(connection, withheld_link);
        connection->withheld = false;
        end_turn(connection);
    }
}

void connection_refuse(struct network *network, int fd, const char *error)
{
    send(fd, error, strlen(error), MSG_NOSIGNAL);
    close(fd);
    network->server->stats.rejected_connections++;
}

/* A new descriptor is the lowest that is free, so clients leave the highest to the server's files
 * and links. */
static bool is_reserved(int fd)
{
    int limit = getdtablesize();

    return fd >= limit - (limit / 4 < RESERVED_FDS ? limit / 4 : RESERVED_FDS);
}

void connection_open(struct network *network, int fd)
{
    struct server *server = network->server;
    const struct config *config = &server->config;
    char addresses[2][ADDRESS_SIZE];
    struct origin origin = socket_describe(fd, addresses[0], addresses[1]);

    if (server->clients.count >= (size_t)config->maxclients || is_reserved(fd)) {
        connection_refuse(network, fd, "-ERR max number of clients reached\r\n");
        return;
    }
    if (config->protected_mode && !config->requirepass.len && !origin.local) {
        connection_refuse(network, fd,
                          "-DENIED snug is running in protected mode: it has no password, so it "
                          "serves only clients on its own machine. Set requirepass, or, if the "
                          "network is trusted, set protected-mode to no.\r\n");
        return;
    }

    struct connection *connection = memory_zeroed(server->heap, sizeof *connection);
    *connection = (struct connection){
        .watch = {.fd = fd, .ready = serve},
        .network = network,
    };
    socket_tune(fd, (int)config->tcp_keepalive);
    server_read_clock(server);
    client_join(server, &connection->client, &origin);
    connection->client.reply.send_through = send_through;
    log_write(&server->log, LOG_VERBOSE, "Accepted %s", origin.address);
    if (!loop_watch(&network->loop, &connection->watch, EPOLLIN))
        close_connection(connection);
}

void connections_close_all(struct network *network)
{
    struct clients *clients = &network->server->clients;

    while (clients->count)
        close_connection(connection_of(TAILQ_FIRST(&clients->all)));
}
