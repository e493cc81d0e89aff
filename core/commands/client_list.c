/* The subcommands of CLIENT that describe clients, or act on others. They continue client.c's. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/base/number.h"
#include "core/commands/blocking.h"
#include "core/limits.h"

/* ---- Describing ---- */

static void describe_flags(struct buffer *out, const struct client *client)
{
    const struct {
        char letter;
        bool set;
    } flags[] = {
        {'O', client->modes & CLIENT_MONITOR},  {'P', client->modes & CLIENT_SUBSCRIBED},
        {'x', client->modes & CLIENT_IN_MULTI}, {'b', client->wait.command},
        {'d', client->watches.spoiled},         {'c', client->fate == CLIENT_CLOSING},
        {'U', client->origin.over_unix},        {'e', client->modes & CLIENT_NO_EVICT},
        {'T', client->modes & CLIENT_NO_TOUCH}, {'S', client->modes & CLIENT_REPLICA},
        {'M', client->modes & CLIENT_APPLIES},
    };
    size_t before = buffer_length(out);

    for (size_t i = 0; i < LENGTH_OF(flags); i++)
        if (flags[i].set)
            buffer_append(out, &flags[i].letter, 1);
    if (buffer_length(out) == before)
        buffer_append(out, "N", 1);
}

static const char *text_of(struct bytes label)
{
    return label.len ? label.data : "";
}

/* The output is one buffer, so the fields for Redis's fixed buffer and its list say nothing. */
static void describe_memory(struct buffer *out, const struct client *client, size_t output)
{
    size_t input = buffer_length(&client->input);
    size_t room = buffer_footprint(&client->input);

    buffer_printf(out,
                  " qbuf=%zu qbuf-free=%zu argv-mem=%zu multi-mem=%zu rbs=0 rbp=0 obl=0 oll=0"
                  " omem=%zu tot-mem=%zu events=%s",
                  input, room > input ? room - input : 0,
                  client->wait.command ? client->wait.command->size : 0, client->transaction.bytes,
                  output, sizeof *client + client_buffer_bytes(client), output ? "rw" : "r");
}

/* The reply that is being written, from `mark` on, does not count as the caller's output. */
static void describe(struct call *call, size_t mark, const struct client *client)
{
    struct buffer *out = &call->reply->buffer;
    const struct ties *ties = client->subscriptions;

    buffer_printf(
        out,
        "id=%" PRIu64 " addr=%s laddr=%s fd=%d name=%s age=%" PRId64 " idle=%" PRId64 " flags=",
        client->id, client->origin.address, client->origin.server_address, client->origin.fd,
        text_of(client->name), server_seconds_since(call->server, client->joined),
        server_seconds_since(call->server, client->active));
    describe_flags(out, client);
    buffer_printf(out, " db=%zu sub=%zu psub=%zu ssub=%zu multi=%" PRId64 " watch=%zu",
                  client->database, ties[CHANNEL_PLAIN].count, ties[CHANNEL_PATTERN].count,
                  ties[CHANNEL_SHARD].count,
                  client->modes & CLIENT_IN_MULTI ? (int64_t)client->transaction.count : -1,
                  client->watches.keys.count);
    describe_memory(out, client,
                    client == call->client ? mark : limits_output_bytes(call->server, client));
    buffer_printf(out, " cmd=%s user=default redir=-1 resp=%d lib-name=%s lib-ver=%s\n",
                  client->last_verb ? client->last_verb->row->name : "NULL",
                  client->reply.resp3 ? 3 : 2, text_of(client->library_name),
                  text_of(client->library_version));
}

/* ---- Choosing ---- */

/* A client must fit every part that is set. */
struct filter {
    struct buffer ids; /* int64_t, sorted once all are there */
    const struct bytes *address;
    const struct bytes *server_address;
    bool by_class;
    enum client_class class;
    bool primary; /* a type of its own here, though it has no limits */
    int64_t least_age;
    bool skips_caller;
};

static int compare_ids(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static size_t id_count(const struct filter *filter)
{
    return buffer_length(&filter->ids) / sizeof(int64_t);
}

/* Takes the numbers from `argv[*next]` on. */
static bool parse_ids(struct call *call, size_t *next, struct filter *filter)
{
    size_t first = *next;

    for (int64_t id; *next < call->argc && number_parse(call->argv[*next], &id); ++*next) {
        if (id < 1)
            return call_fail(call, "ERR client-id should be greater than 0");
        buffer_append(&filter->ids, &id, sizeof id);
    }
    if (filter->ids.failed)
        return call_fail_memory(call);
    return *next > first || call_fail_syntax(call);
}

static bool parse_class(struct call *call, struct bytes name, struct filter *filter)
{
    filter->by_class = true;
    filter->primary = bytes_is(name, "master") || bytes_is(name, "primary");
    filter->class = filter->primary ? CLASS_NORMAL : client_class_named(name);
    if (filter->class == CLIENT_CLASSES)
        reply_error(call->reply, "ERR Unknown client type '%.*s'", BYTES_SHOWN(name));
    return filter->class != CLIENT_CLASSES;
}

static bool parse_age(struct call *call, struct bytes text, struct filter *filter)
{
    if (!number_parse(text, &filter->least_age))
        return call_fail(call, "ERR maxage is not an integer or out of range");
    return filter->least_age > 0 || call_fail(call, "ERR maxage should be greater than 0");
}

static bool parse_user(struct call *call, struct bytes name)
{
    if (bytes_equal(name, bytes_of("default")))
        return true;
    reply_error(call->reply, "ERR No such user '%.*s'", BYTES_SHOWN(name));
    return false;
}

static bool parse_condition(struct call *call, struct bytes name, const struct bytes *value,
                            struct filter *filter)
{
    if (bytes_is(name, "type"))
        return parse_class(call, *value, filter);
    if (bytes_is(name, "maxage"))
        return parse_age(call, *value, filter);
    if (bytes_is(name, "user"))
        return parse_user(call, *value);
    if (bytes_is(name, "addr"))
        filter->address = value;
    else if (bytes_is(name, "laddr"))
        filter->server_address = value;
    else if (bytes_is(name, "skipme") && (bytes_is(*value, "yes") || bytes_is(*value, "no")))
        filter->skips_caller = bytes_is(*value, "yes");
    else
        return call_fail_syntax(call);
    return true;
}

/* The caller frees `ids`, whatever the outcome. */
static bool parse_filter(struct call *call, struct filter *filter)
{
    for (size_t next = 2; next < call->argc;) {
        struct bytes name = call->argv[next++];

        if (next == call->argc)
            return call_fail_syntax(call);
        if (bytes_is(name, "id") ? !parse_ids(call, &next, filter)
                                 : !parse_condition(call, name, &call->argv[next++], filter))
            return false;
    }
    if (id_count(filter))
        qsort(filter->ids.data, id_count(filter), sizeof(int64_t), compare_ids);
    return true;
}

static bool has_address(const struct bytes *wanted, const char *address)
{
    return !wanted || bytes_equal(*wanted, bytes_of(address));
}

static bool has_type(const struct filter *filter, const struct client *client)
{
    return filter->class == client_class(client) &&
           filter->primary == !!(client->modes & CLIENT_APPLIES);
}

static bool fits(const struct call *call, const struct filter *filter, const struct client *client)
{
    return client->fate != CLIENT_DROPPED && !(filter->skips_caller && client == call->client) &&
           (!filter->by_class || has_type(filter, client)) &&
           has_address(filter->address, client->origin.address) &&
           has_address(filter->server_address, client->origin.server_address) &&
           server_seconds_since(call->server, client->joined) >= filter->least_age &&
           (!id_count(filter) ||
            bsearch(&client->id, filter->ids.data, id_count(filter), sizeof(int64_t), compare_ids));
}

/* ---- The commands ---- */

static void client_info(struct call *call)
{
    size_t mark = reply_mark(call->reply);

    describe(call, mark, call->client);
    reply_verbatim_from(call->reply, mark);
}

static void client_list(struct call *call)
{
    struct filter filter = {.ids.heap = call->server->heap};
    size_t mark = reply_mark(call->reply);

    if (parse_filter(call, &filter)) {
        FOR_EACH_CLIENT(client, &call->server->clients)
            if (fits(call, &filter, client))
                describe(call, mark, client);
        reply_verbatim_from(call->reply, mark);
    }
    buffer_free(&filter.ids);
}

/* The caller gets its reply first. */
static size_t kill_all(struct call *call, const struct filter *filter)
{
    size_t count = 0;

    FOR_EACH_CLIENT(client, &call->server->clients) {
        if (!fits(call, filter, client))
            continue;
        if (client == call->client)
            client->fate = CLIENT_CLOSING;
        else
            client_drop(call->server, client);
        count++;
    }
    return count;
}

static void kill_by_address(struct call *call)
{
    if (kill_all(call, &(struct filter){.address = &call->argv[2]}))
        reply_ok(call->reply);
    else
        call_fail(call, "ERR No such client");
}

static void client_kill(struct call *call)
{
    struct filter filter = {.ids.heap = call->server->heap, .skips_caller = true};

    if (call->argc == 3)
        kill_by_address(call);
    else if (parse_filter(call, &filter))
        reply_count(call->reply, kill_all(call, &filter));
    buffer_free(&filter.ids);
}

static struct client *find_blocked(struct server *server, uint64_t id)
{
    FOR_EACH_CLIENT(client, &server->clients)
        if (client->id == id && client->wait.command && client->wait.reason < WAIT_UNPAUSE &&
            client->fate == CLIENT_OPEN)
            return client;
    return NULL;
}

static void client_unblock(struct call *call)
{
    bool with_error = call->argc == 4 && bytes_is(call->argv[3], "error");
    int64_t id;

    if (call->argc > 4) {
        call_fail_subcommand(call);
    } else if (call->argc == 4 && !with_error && !bytes_is(call->argv[3], "timeout")) {
        call_fail(call, "ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR");
    } else if (call_integer(call, call->argv[2], &id)) {
        struct client *client = find_blocked(call->server, (uint64_t)id);

        if (client)
            blocking_give_up(call->server, client,
                             with_error ? "UNBLOCKED client unblocked via CLIENT UNBLOCK" : NULL);
        reply_integer(call->reply, client != NULL);
    }
}

static void client_pause(struct call *call)
{
    bool all = call->argc == 3 || bytes_is(call->argv[3], "all");
    struct server *server = call->server;
    int64_t timeout_ms;

    if (call->argc > 4) {
        call_fail_subcommand(call);
    } else if (!all && !bytes_is(call->argv[3], "write")) {
        call_fail(call, "ERR CLIENT PAUSE mode must be WRITE or ALL");
    } else if (blocking_parse_milliseconds(call, call->argv[2], &timeout_ms)) {
        if (timeout_ms)
            pause_begin(server, all, blocking_deadline(server->now, timeout_ms));
        reply_ok(call->reply);
    }
}

static void client_unpause(struct call *call)
{
    pause_end(call->server);
    reply_ok(call->reply);
}

#define FILTERS                                                                                    \
    "[ID id [id ...]] [TYPE <NORMAL | PUBSUB | REPLICA | MASTER>] [USER username] [ADDR address] " \
    "[LADDR address] [MAXAGE seconds] [SKIPME <YES | NO>]"

static const struct command rows[] = {
    {"client|info", client_info, 2, 0, NO_KEYS, "", "Describes the connection."},
    {"client|list", client_list, -2, COMMAND_ADMIN, NO_KEYS, FILTERS,
     "Describes the connections that fit all filters."},
    {"client|kill", client_kill, -3, COMMAND_ADMIN, NO_KEYS, "[address] " FILTERS,
     "Closes the connection from an address, or the others that fit all filters."},
    {"client|unblock", client_unblock, -3, COMMAND_ADMIN, NO_KEYS, "id [TIMEOUT | ERROR]",
     "Ends a client's wait for a key or for replicas."},
    {"client|pause", client_pause, -3, COMMAND_ADMIN, NO_KEYS, "timeout [WRITE | ALL]",
     "Holds all commands, or those that write, for so many milliseconds."},
    {"client|unpause", client_unpause, 2, COMMAND_ADMIN, NO_KEYS, "", "Ends a pause."},
    HELP_ROW("client"),
};

COMMAND_FAMILY(client_list_commands, "connection", rows);
