#include "core/commands/call.h"

#include <ctype.h>
#include <inttypes.h>

#include "core/base/glob.h"
#include "core/base/number.h"
#include "core/expiry.h"
#include "core/veil.h"

void call_touch(const struct call *call, struct entry *entry)
{
    struct server *server = call->server;

    usage_note_access(entry, &server->usage, server_steady_ms(server), &server->store.random);
}

/* While a child lives, each read would otherwise copy a page. */
static void touch(const struct call *call, const struct key *key)
{
    if (key->entry && !(call->client->modes & CLIENT_NO_TOUCH) &&
        !child_lives(&call->server->child))
        call_touch(call, key->entry);
}

static size_t count_fields(const struct call *call)
{
    return call->verb->names_fields ? call->argc - 2 : 0;
}

static struct key find(struct call *call, struct bytes name)
{
    bool writing = call->verb->row->flags & COMMAND_WRITE;
    struct key key = expiry_find_fields(call->server, call->space, name, writing, call->argv + 2,
                                        count_fields(call));

    if (writing)
        key_note_size(&key);
    return key;
}

struct key call_find(struct call *call, struct bytes name)
{
    struct key key = find(call, name);

    touch(call, &key);
    return key;
}

const struct entry *call_inspect(struct call *call, struct bytes name)
{
    return find(call, name).entry;
}

struct key call_peek(struct call *call, struct bytes name)
{
    struct key key = find(call, name);

    if (key.entry) {
        call->server->stats.keyspace_hits++;
    } else {
        call->server->stats.keyspace_misses++;
        changes_notify(call->server, &key, EVENT_MISS, "keymiss");
    }
    return key;
}

struct key call_look(struct call *call, struct bytes name)
{
    struct key key = call_peek(call, name);

    touch(call, &key);
    return key;
}

bool call_check_type(struct call *call, const struct key *key, enum value_type type)
{
    return !key->entry || value_type(key->entry) == type ||
           call_fail(call, "WRONGTYPE Operation against a key holding the wrong kind of value");
}

bool call_write(struct call *call, struct bytes name, enum value_type type, struct key *key)
{
    *key = call_find(call, name);
    return call_check_type(call, key, type);
}

bool call_read_unveiled(struct call *call, struct bytes name, enum value_type type, struct key *key)
{
    *key = call_look(call, name);
    return call_check_type(call, key, type);
}

bool call_read(struct call *call, struct bytes name, enum value_type type, struct key *key)
{
    if (!call_read_unveiled(call, name, type, key))
        return false;
    if (type == TYPE_HASH && key->entry && server_keeps_keys(call->server) &&
        expiry_has_due_fields(call->server, key))
        veil_view(call->server, key, call->argv + 2, count_fields(call));
    return true;
}

void call_prefetch(const struct call *call, size_t first, size_t step, size_t i)
{
    /* The first batch was fetched before the command began. */
    if (i > first && (i - first) % (step * TABLE_PREFETCH_LIMIT) == 0)
        table_prefetch(&call->space->table, call->space->store, &call->argv[i],
                       (call->argc - i) / step, step);
}

void call_delete(struct call *call, struct key *key)
{
    changes_remove(call->server, key, call->server->config.lazyfree.server_del, EVENT_GENERIC,
                   "del");
}

bool call_integer(struct call *call, struct bytes argument, int64_t *value)
{
    return number_parse(argument, value) ||
           call_fail(call, "ERR value is not an integer or out of range");
}

bool call_integer_in(struct call *call, struct bytes argument, int64_t min, int64_t max,
                     const char *error, int64_t *value)
{
    if (number_parse(argument, value) && *value >= min && *value <= max)
        return true;
    if (error)
        return call_fail(call, error);
    if (call_integer(call, argument, value))
        reply_error(call->reply,
                    "ERR value is out of range, value must between %" PRId64 " and %" PRId64, min,
                    max);
    return false;
}

bool call_database(struct call *call, struct bytes argument, size_t *database)
{
    int64_t number;

    if (!call_integer_in(call, argument, INT32_MIN, INT32_MAX, NULL, &number))
        return false;
    if (number < 0 || number >= call->server->config.databases)
        return call_fail(call, "ERR DB index is out of range");
    *database = (size_t)number;
    return true;
}

bool call_pattern(struct call *call, struct bytes pattern)
{
    if (glob_is_affordable(pattern))
        return true;
    reply_error(call->reply, "ERR pattern too costly: more than %d bytes follow a '*'",
                GLOB_STRETCH_LIMIT);
    return false;
}

/* The writer of a log or a stream may have had the default, though this server has less. */
int64_t call_longest_string(const struct call *call)
{
    const int64_t usual = 512 << 20;
    int64_t limit = call->server->config.proto_max_bulk_len;

    return call->server->expiry.applying && limit < usual ? usual : limit;
}

bool call_string_fits(struct call *call, uint64_t offset, size_t length)
{
    return offset + length <= (uint64_t)call_longest_string(call) ||
           call_fail(call, "ERR string exceeds maximum allowed size (proto-max-bulk-len)");
}

struct saved_request *call_save(struct call *call)
{
    struct saved_request *saved =
        request_save(call->server->heap, &(struct request){call->argc, call->argv, call->verb});

    if (!saved)
        call_fail_memory(call);
    return saved;
}

bool call_fail_arity(struct call *call)
{
    reply_error(call->reply, "ERR wrong number of arguments for '%s' command",
                call->verb->row->name);
    return false;
}

static bool fail_with_hint(struct call *call, const struct verb *container, const char *what)
{
    char name[32] = "";

    for (size_t i = 0; i < container->name_len; i++)
        name[i] = (char)toupper(container->row->name[i]);
    reply_error(call->reply, "ERR %s '%.*s'. Try %s HELP.", what, BYTES_SHOWN(call->argv[1]), name);
    return false;
}

bool call_fail_subcommand(struct call *call)
{
    if (!call->verb->container)
        return fail_with_hint(call, call->verb, "unknown subcommand");
    return fail_with_hint(call, call->verb->container,
                          "unknown subcommand or wrong number of arguments for");
}

bool call_fail_memory(struct call *call)
{
    return call_fail(call, "OOM not enough memory for this request");
}

static void reply_usage(struct reply *reply, struct bytes name, const char *syntax)
{
    struct buffer *out = &reply->buffer;

    buffer_append(out, "+", 1);
    for (size_t i = 0; i < name.len; i++)
        buffer_printf(out, "%c", toupper(name.data[i]));
    buffer_printf(out, "%s%s\r\n", *syntax ? " " : "", syntax);
}

void call_help(struct call *call)
{
    const struct verb *container = call->verb->container;

    reply_array(call->reply, 1 + 2 * container->subcommands);
    reply_usage(call->reply, bytes_of(container->row->name),
                "<subcommand> [argument ...], with one of:");
    for (size_t i = 1; i <= container->subcommands; i++) {
        const struct command *row = container[i].row;

        reply_usage(call->reply, bytes_of(row->name + container->name_len + 1), row->syntax);
        buffer_printf(&call->reply->buffer, "+    %s\r\n", row->summary);
    }
}
