#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/config/primary.h"
#include "core/net/socket.h"
#include "core/replicate/link.h"

#define FIRST_RETRY (SECOND / 16)
#define RESOLVER_POLL (5 * MILLISECOND)
/* A link that breaks sooner has not shown that its sync was of use. */
#define PROVEN_AFTER (10 * SECOND)

enum {
    /* The pause before a retry doubles up to a second, and after wasted snapshots up to a minute.
     */
    MOST_DOUBLINGS = 4,
    MOST_SYNC_DOUBLINGS = 6,
    /* About a millisecond's worth of commands, after which the clients have a turn. */
    READ_SIZE = 128 * 1024,
    LINE_LIMIT = 4096,
};

static struct upstream *link_of(const struct server *server)
{
    return server->replication.upstream;
}

/* ---- Going down ---- */

static void link_close(struct upstream *link)
{
    enum link_phase phase = link->phase;

    link->phase = LINK_DOWN;
    if (phase == LINK_UP) {
        follow_end(link);
        link->changed = link->server->now;
    } else if (phase >= LINK_RECEIVING) {
        download_end(link);
    }
    if (link->watch.fd >= 0) {
        loop_watch(link->loop, &link->watch, 0);
        close(link->watch.fd);
        link->watch.fd = -1;
    }
    buffer_free(&link->input);
    buffer_free(&link->output.buffer);
    link->input.failed = link->output.buffer.failed = false;
    replication_hurry(link->server);
}

static int64_t retry_pause(struct upstream *link)
{
    if (link->phase == LINK_UP && link->server->now - link->changed > PROVEN_AFTER)
        link->failures = link->failed_syncs = 0;

    int64_t pause = FIRST_RETRY << earlier(link->failures++, MOST_DOUBLINGS);
    if (link->phase == LINK_RECEIVING || link->phase == LINK_LOADING)
        return SECOND << earlier(link->failed_syncs++, MOST_SYNC_DOUBLINGS);
    return pause;
}

/* A cause that repeats is logged once. */
__attribute__((format(printf, 2, 0))) static void break_link(struct upstream *link,
                                                             const char *format, va_list arguments)
{
    char error[LINK_ERROR_SIZE];

    vsnprintf(error, sizeof error, format, arguments);
    if (link->halted || strcmp(error, link->error) != 0)
        log_write(&link->server->log, LOG_WARNING, "Replication from %s:%" PRId64 " %s: %s",
                  link->host, link->port,
                  link->halted ? "has stopped until REPLICAOF is sent again" : "is down", error);
    memcpy(link->error, error, sizeof error);
    link->retry_at = link->server->now + retry_pause(link);
    link_close(link);
}

bool link_fail(struct upstream *link, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    break_link(link, format, arguments);
    va_end(arguments);
    return false;
}

bool link_halt(struct upstream *link, const char *format, ...)
{
    va_list arguments;

    link->halted = true;
    va_start(arguments, format);
    break_link(link, format, arguments);
    va_end(arguments);
    return false;
}

/* ---- The socket ---- */

/* What is not read waits in the primary's buffers. */
static bool is_listening(const struct upstream *link)
{
    return link->phase != LINK_LOADING && !link->server->pause.active;
}

void link_send(struct upstream *link, size_t argc, const struct bytes *argv)
{
    reply_array(&link->output, argc);
    for (size_t i = 0; i < argc; i++)
        reply_bulk(&link->output, argv[i]);
}

/* Sending also shows how an attempt to connect has ended. */
void link_flush(struct upstream *link)
{
    struct buffer *output = &link->output.buffer;
    struct bytes pending = buffer_bytes(output);

    if (link->watch.fd < 0)
        return;

    ssize_t count = pending.len ? send(link->watch.fd, pending.data, pending.len, MSG_NOSIGNAL) : 0;
    /* A snapshot that has arrived is worth loading, even if the primary has gone since. */
    if (count < 0 && link->phase == LINK_LOADING)
        count = (ssize_t)pending.len;
    if (count > 0)
        buffer_consume(output, (size_t)count);
    if ((count < 0 && !socket_would_block()) ||
        !loop_watch(link->loop, &link->watch,
                    (is_listening(link) ? EPOLLIN : 0) | (buffer_length(output) ? EPOLLOUT : 0)))
        link_fail(link, "%m");
}

bool link_take_line(struct upstream *link, struct bytes *line)
{
    do {
        struct bytes input = buffer_bytes(&link->input);
        const char *end = memchr(input.data, '\n', input.len);

        if (!end)
            return input.len > LINE_LIMIT && link_fail(link, "the primary's reply is not RESP");
        *line = (struct bytes){input.data, (size_t)(end - input.data)};
        buffer_consume(&link->input, line->len + 1);
        line->len -= line->len && end[-1] == '\r';
    } while (!line->len);
    return true;
}

static void receive(struct upstream *link)
{
    struct server *server = link->server;
    char *end = buffer_reserve(&link->input, READ_SIZE);
    ssize_t count = end ? recv(link->watch.fd, end, READ_SIZE, 0) : -1;

    if (count > 0) {
        link->input.end += (size_t)count;
        link->heard = server->now;
        server->stats.reads++;
        server->stats.bytes_in += (size_t)count;
        server->stats.replication.bytes_in += (size_t)count;
    } else if (!end) {
        link_fail(link, "no memory for what the primary sent");
    } else if (count == 0) {
        link_fail(link, "the primary closed the connection");
    } else if (!socket_would_block()) {
        link_fail(link, "%m");
    }
}

static void digest(struct upstream *link)
{
    if (link->phase == LINK_GREETING)
        handshake_read(link);
    if (link->phase == LINK_RECEIVING)
        download_read(link);
    if (link->phase == LINK_UP)
        follow_read(link);
}

/* The event may be for a socket that a command has closed earlier in this turn. */
static void on_ready(struct watch *watch, uint32_t events)
{
    struct upstream *link = (struct upstream *)watch;

    server_read_clock(link->server);
    if (watch->fd >= 0 && is_listening(link) && events & ~(uint32_t)EPOLLOUT) {
        receive(link);
        digest(link);
    }
    link_flush(link);
}

static void try_to_connect(struct upstream *link)
{
    const char *why;

    link->watch.fd = dial_try(&link->dial, link->host, (int)link->port, &why);
    if (link->watch.fd >= 0) {
        socket_tune(link->watch.fd, (int)link->server->config.tcp_keepalive);
        handshake_begin(link);
    } else if (why) {
        link_fail(link, "%s", why);
    }
}

/* ---- Time ---- */

int64_t upstream_run(struct server *server)
{
    struct upstream *link = link_of(server);

    if (!server->replication.following || link->halted || !link->loop)
        return NEVER;
    if (link->phase == LINK_DOWN && server->now >= link->retry_at && !server->loading.active) {
        link->phase = LINK_RESOLVING;
        link->heard = server->now;
    }
    if (link->phase == LINK_RESOLVING)
        try_to_connect(link);
    if (is_listening(link))
        digest(link);
    link_flush(link);
    if (link->phase == LINK_DOWN && link->retry_at > server->now)
        return link->retry_at;
    return link->phase <= LINK_RESOLVING ? server->now + RESOLVER_POLL : NEVER;
}

/* After a stall of this server, the primary's words may be there unread. */
static bool is_silent(struct upstream *link)
{
    char byte;

    return link->server->now - link->heard > link->server->config.replication.timeout * SECOND &&
           (link->watch.fd < 0 || recv(link->watch.fd, &byte, 1, MSG_PEEK) <= 0);
}

void upstream_beat(struct server *server)
{
    struct upstream *link = link_of(server);

    if (!is_listening(link))
        link->heard = server->now;
    if (link->phase != LINK_DOWN && is_silent(link))
        link_fail(link, "the primary was silent for repl-timeout");
    else if (link->phase == LINK_UP)
        follow_acknowledge(link);
    else if (link->phase == LINK_LOADING)
        buffer_append(&link->output.buffer, "\n", 1);
    buffer_settle(&link->input);
}

void upstream_serve(struct server *server)
{
    struct upstream *link = link_of(server);

    if (link->applier.client.fate != CLIENT_OPEN)
        link_fail(link, "the connection was closed by CLIENT KILL");
}

/* ---- Settings ---- */

void upstream_restart(struct server *server)
{
    struct upstream *link = link_of(server);

    link_close(link);
    link->halted = false;
    link->error[0] = '\0';
    link->failures = link->failed_syncs = 0;
    link->retry_at = server->now;
}

void upstream_configure(struct server *server)
{
    struct upstream *link = link_of(server);
    struct bytes host;
    int64_t port;

    primary_split(server->config.replication.primary, &host, &port);
    if (port == link->port && bytes_is(host, link->host))
        return;
    upstream_restart(server);
    snprintf(link->host, sizeof link->host, "%.*s", (int)host.len, host.data);
    link->port = port;
    link->changed = NEVER;
    if (host.len)
        log_write(&server->log, LOG_NOTICE, "Now a replica of %s:%" PRId64, link->host, port);
}

void upstream_set_loop(struct server *server, struct loop *loop)
{
    link_close(link_of(server));
    link_of(server)->loop = loop;
}

struct link_status upstream_status(const struct server *server)
{
    const struct upstream *link = link_of(server);

    return (struct link_status){
        .host = link->host,
        .port = link->port,
        .phase = link->phase,
        .halted = link->halted,
        .error = link->error,
        .unapplied = link->phase == LINK_UP ? buffer_length(&link->input) : 0,
        .snapshot_size = link->download.size,
        .snapshot_received = link->download.received,
        .heard = link->heard,
        .down_since = link->changed,
    };
}

size_t upstream_database(const struct server *server)
{
    return link_of(server)->database;
}

void upstream_select(struct server *server, size_t database)
{
    link_of(server)->database = database;
}

void upstream_init(struct server *server)
{
    struct upstream *link = memory_zeroed(server->heap, sizeof *link);

    link->watch = (struct watch){.fd = -1, .ready = on_ready};
    link->server = server;
    link->input.heap = link->output.buffer.heap = server->heap;
    server->replication.upstream = link;
}

void upstream_free(struct server *server)
{
    heap_free_pinned(server->heap, link_of(server), sizeof(struct upstream));
}
