/* Finding keys without knowing their names. */
#include "core/commands/scan.h"

#include <stdio.h>

#include "core/base/glob.h"
#include "core/base/memory.h"
#include "core/base/number.h"
#include "core/expiry.h"
#include "core/store/table_scan.h"

enum {
    DEFAULT_COUNT = 10,
    /* Where expired keys are kept, RANDOMKEY might find nothing else. */
    KEPT_KEY_TRIES = 10000,
};

bool scan_parse_cursor(struct scan *scan, struct call *call, size_t at)
{
    struct bytes text = call->argv[at];
    bool valid = text.len > 0;

    *scan = (struct scan){
        .call = call,
        .wanted = DEFAULT_COUNT,
        .pattern = bytes_of("*"),
        .type = TYPE_ANY,
    };
    for (size_t i = 0; valid && i < text.len; i++)
        valid = text.data[i] >= '0' && text.data[i] <= '9' &&
                !__builtin_mul_overflow(scan->cursor, 10, &scan->cursor) &&
                !__builtin_add_overflow(scan->cursor, text.data[i] - '0', &scan->cursor);
    return valid || call_fail(call, "ERR invalid cursor");
}

static bool parse_type(struct scan *scan, struct bytes name)
{
    for (scan->type = 0; scan->type < TYPE_COUNT; scan->type++)
        if (bytes_is(name, value_type_name(scan->type)))
            return true;
    /* A type that no key here can have. */
    scan->type = TYPE_ANY + 1;
    if (bytes_is(name, "stream"))
        return true;
    reply_error(scan->call->reply, "ERR unknown type name '%.*s'", BYTES_SHOWN(name));
    return false;
}

static bool parse_option(struct scan *scan, struct bytes option, struct bytes value)
{
    struct call *call = scan->call;
    int64_t count;

    if (bytes_is(option, "match")) {
        scan->pattern = value;
        return call_pattern(scan->call, value);
    }
    if (bytes_is(option, "type") && !call->verb->row->keys.first)
        return parse_type(scan, value);
    if (!bytes_is(option, "count"))
        return call_fail_syntax(call);
    if (!call_integer(call, value, &count))
        return false;
    scan->wanted = (size_t)count;
    return count > 0 || call_fail_syntax(call);
}

static bool parse_names_only(struct scan *scan, const char *option, const char *command)
{
    scan->names_only = bytes_is(scan->call->argv[0], command);
    if (!scan->names_only)
        reply_error(scan->call->reply, "ERR %s option can only be used in %s", option, command);
    return scan->names_only;
}

bool scan_parse_options(struct scan *scan, size_t at)
{
    struct call *call = scan->call;
    bool valid = true;

    while (valid && at < call->argc) {
        struct bytes option = call->argv[at++];

        if (bytes_is(option, "novalues"))
            valid = parse_names_only(scan, "NOVALUES", "HSCAN");
        else if (bytes_is(option, "noscores"))
            valid = parse_names_only(scan, "NOSCORES", "ZSCAN");
        else if (at < call->argc)
            valid = parse_option(scan, option, call->argv[at++]);
        else
            valid = call_fail_syntax(call);
    }
    scan->mark = reply_mark(call->reply);
    return valid;
}

bool scan_matches(const struct scan *scan, struct bytes name)
{
    return glob_match(scan->pattern, name);
}

void scan_finish(struct scan *scan, uint64_t cursor)
{
    struct reply *reply = scan->call->reply;
    char room[INTEGER_TEXT_SIZE];
    struct bytes digits = number_format((int64_t)cursor, room);
    char head[3 * INTEGER_TEXT_SIZE];

    snprintf(head, sizeof head, "*2\r\n$%zu\r\n%.*s\r\n*%zu\r\n", digits.len, BYTES_SHOWN(digits),
             scan->replied);
    buffer_insert(&reply->buffer, scan->mark, bytes_of(head));
}

struct key_scan {
    struct scan scan;
    /* Each name after its length. They are deleted afterwards, since that changes the table. */
    struct buffer expired;
};

static void visit_key(void *context, void *entry)
{
    struct key_scan *keys = context;
    struct scan *scan = &keys->scan;
    struct bytes name = entry_name(entry);

    if (expiry_has_passed(scan->call->server, entry_deadline(entry))) {
        buffer_append(&keys->expired, &name.len, sizeof name.len);
        buffer_append(&keys->expired, name.data, name.len);
    } else if ((scan->type == TYPE_ANY || scan->type == value_type(entry)) &&
               scan_matches(scan, name)) {
        reply_bulk(scan->call->reply, name);
        scan->replied++;
    }
}

static uint64_t scan_keys(struct key_scan *keys)
{
    struct call *call = keys->scan.call;

    keys->expired = (struct buffer){.heap = call->server->heap};
    return table_scan(&call->space->table, keys->scan.cursor, keys->scan.wanted, visit_key, keys);
}

static void delete_expired(struct key_scan *keys)
{
    while (buffer_length(&keys->expired)) {
        struct bytes name = buffer_bytes(&keys->expired);

        memcpy(&name.len, name.data, sizeof name.len);
        name.data += sizeof name.len;
        call_find(keys->scan.call, name);
        buffer_consume(&keys->expired, sizeof name.len + name.len);
    }
    buffer_free(&keys->expired);
}

static void scan_command(struct call *call)
{
    struct key_scan keys;

    if (!scan_parse_cursor(&keys.scan, call, 1) || !scan_parse_options(&keys.scan, 2))
        return;
    scan_finish(&keys.scan, scan_keys(&keys));
    delete_expired(&keys);
}

static void keys_command(struct call *call)
{
    struct key_scan keys = {
        .scan = {.call = call, .wanted = SIZE_MAX, .pattern = call->argv[1], .type = TYPE_ANY},
    };
    size_t mark = reply_mark(call->reply);

    if (!call_pattern(call, call->argv[1]))
        return;
    scan_keys(&keys);
    reply_open_at(call->reply, mark, REPLY_ARRAY, keys.scan.replied);
    delete_expired(&keys);
}

static void randomkey(struct call *call)
{
    struct server *server = call->server;

    for (size_t left = server_keeps_keys(server) ? KEPT_KEY_TRIES : SIZE_MAX;
         left && call->space->table.count; left--) {
        const struct entry *entry = table_sample(&call->space->table, &server->store.random);

        if (!expiry_has_passed(server, entry_deadline(entry))) {
            reply_bulk(call->reply, entry_name(entry));
            return;
        }

        /* The name must outlive its entry. */
        struct bytes name = memory_copy(server->heap, entry_name(entry));
        call_find(call, name);
        memory_free_copy(server->heap, name);
    }
    reply_null(call->reply);
}

static const struct command rows[] = {
    {"scan", scan_command, -2, COMMAND_READONLY, NO_KEYS,
     "cursor [MATCH pattern] [COUNT count] [TYPE type]", "Goes through the keys a few at a time."},
    {"keys", keys_command, 2, COMMAND_READONLY, NO_KEYS, "pattern",
     "All keys that match a pattern."},
    {"randomkey", randomkey, 1, COMMAND_READONLY, NO_KEYS, "", "A key, each as likely as any."},
};

COMMAND_FAMILY(scan_commands, "generic", rows);
