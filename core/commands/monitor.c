#include "core/commands/monitor.h"

#include <inttypes.h>

#include "core/base/words.h"
#include "core/commands/secrets.h"

static void describe(struct buffer *line, const struct call *call)
{
    const struct origin *origin = &call->client->origin;
    int64_t now = clock_ns(CLOCK_REALTIME);

    buffer_printf(line, "+%" PRId64 ".%06" PRId64 " [%zu %s%s]", now / SECOND,
                  now % SECOND / MICROSECOND, call->client->database,
                  origin->over_unix ? "unix:" : "",
                  origin->over_unix ? call->server->config.unixsocket.data : origin->address);
    for (size_t i = 0; i < call->argc; i++) {
        buffer_append(line, " ", 1);
        words_quote(line, secrets_hide(call, i));
    }
    buffer_append(line, "\r\n", 2);
}

void monitor_feed(const struct call *call)
{
    struct server *server = call->server;
    struct buffer line = {.heap = server->heap};
    char scratch[1024];

    if (call->verb->row->flags & COMMAND_ADMIN)
        return;
    buffer_borrow(&line, scratch, sizeof scratch);
    describe(&line, call);
    for (struct client *client = LIST_FIRST(&server->clients.monitors); client;
         client = LIST_NEXT(client, monitor_link)) {
        if (client->fate != CLIENT_OPEN)
            continue;
        buffer_append(&client_begin_push(server, client)->buffer, buffer_bytes(&line).data,
                      buffer_length(&line));
        client_end_push(server, client);
    }
    buffer_free(&line);
}

void monitor_stop(struct client *client)
{
    if (client->modes & CLIENT_MONITOR)
        LIST_REMOVE(client, monitor_link);
    client->modes &= ~(unsigned)CLIENT_MONITOR;
}

static void monitor(struct call *call)
{
    struct client *client = call->client;

    if (client->modes & CLIENT_IN_MULTI) {
        call_fail(call, "ERR MONITOR isn't allowed for DENY BLOCKING client");
    } else if (!(client->modes & CLIENT_MONITOR)) {
        client->modes |= CLIENT_MONITOR;
        LIST_INSERT_HEAD(&call->server->clients.monitors, client, monitor_link);
        reply_ok(call->reply);
    }
}

static const struct command rows[] = {
    {"monitor", monitor, 1, COMMAND_ADMIN, NO_KEYS, "", "Shows commands as the server runs them."},
};

COMMAND_FAMILY(monitor_commands, "server", rows);
