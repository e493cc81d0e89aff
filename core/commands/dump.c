/* One value, out of the server and into it, in the encoding of a snapshot. */
#include "core/base/compact.h"
#include "core/commands/members.h"
#include "core/persist/rdb_value.h"

static void dump(struct call *call)
{
    struct key key = call_look(call, call->argv[1]);
    size_t mark = reply_mark(call->reply);

    if (!key.entry) {
        reply_null(call->reply);
        return;
    }
    rdb_write_payload(call->server, key.entry, &call->reply->buffer);
    reply_bulk_from(call->reply, mark);
}

struct restoration {
    bool replace;
    bool absolute;
    struct usage_record usage;
    int64_t deadline;
};

static bool parse_option(struct call *call, size_t *at, struct restoration *wanted)
{
    struct bytes word = call->argv[*at];
    struct usage_record *usage = &wanted->usage;
    bool has_value = *at + 1 < call->argc;

    if (bytes_is(word, "replace"))
        return wanted->replace = true;
    if (bytes_is(word, "absttl"))
        return wanted->absolute = true;
    if (bytes_is(word, "idletime") && has_value && usage->frequency < 0)
        return call_integer(call, call->argv[++*at], &usage->idle_seconds) &&
               (usage->idle_seconds >= 0 ||
                call_fail(call, "ERR Invalid IDLETIME value, must be >= 0"));
    if (bytes_is(word, "freq") && has_value && usage->idle_seconds < 0)
        return call_integer(call, call->argv[++*at], &usage->frequency) &&
               ((usage->frequency >= 0 && usage->frequency <= UINT8_MAX) ||
                call_fail(call, "ERR Invalid FREQ value, must be >= 0 and <= 255"));
    return call_fail_syntax(call);
}

static bool parse_deadline(struct call *call, struct restoration *wanted)
{
    int64_t ttl;

    if (!call_integer(call, call->argv[2], &ttl))
        return false;
    if (ttl < 0)
        return call_fail(call, "ERR Invalid TTL value, must be >= 0");
    return !ttl ||
           !__builtin_add_overflow(ttl, wanted->absolute ? 0 : call->server->now_ms,
                                   &wanted->deadline) ||
           call_fail(call, "ERR invalid expire time in 'restore' command");
}

static bool open_payload(struct bytes *payload, unsigned *version)
{
    if (payload->len <= RDB_PAYLOAD_TRAILER)
        return false;
    payload->len -= RDB_PAYLOAD_TRAILER;

    const char *trailer = payload->data + payload->len;
    *version = (uint16_t)compact_read(trailer, 2);
    return rdb_version_is_known(*version) && (uint64_t)compact_read(trailer + 2, 8) ==
                                                 rdb_checksum(0, payload->data, payload->len + 2);
}

static bool read_payload(struct call *call, struct key *loose, int64_t deadline)
{
    struct bytes payload = call->argv[3];
    struct rdb_reader reader;
    struct rdb_source *source = &reader.source;

    rdb_reader_init(&reader, &call->server->store);
    if (!open_payload(&payload, &reader.version))
        return call_fail(call, "ERR DUMP payload version or checksum are wrong");
    source_open_memory(source, call->server->heap,
                       (struct bytes){payload.data + 1, payload.len - 1});
    rdb_read_value(&reader, (unsigned char)*payload.data, loose, deadline);
    if (source->error == reader.message)
        reply_error(call->reply, "ERR Bad data format: %s", source->error);
    else if (!loose->entry)
        call_fail(call, "ERR Bad data format");
    rdb_reader_close(&reader);
    return loose->entry;
}

/* No payload with the deadlines of fields suits both Redis and Valkey. */
static void state_fields(struct call *call, const struct key *key)
{
    char digits[INTEGER_TEXT_SIZE];

    call_state(call, WORDS(WORD("DEL"), key->name));
    members_each(key->entry, call_state_field, call);
    if (key_deadline(key) != NO_DEADLINE)
        call_state(call,
                   WORDS(WORD("PEXPIREAT"), key->name, number_format(key_deadline(key), digits)));
}

static void state_payload(struct call *call, const struct restoration *wanted, struct bytes payload)
{
    char digits[2][INTEGER_TEXT_SIZE];
    bool by_frequency = wanted->usage.frequency >= 0;
    int64_t usage = by_frequency ? wanted->usage.frequency : wanted->usage.idle_seconds;
    const struct bytes words[] = {
        WORD("RESTORE"),
        call->argv[1],
        number_format(wanted->deadline == NO_DEADLINE ? 0 : wanted->deadline, digits[0]),
        payload,
        WORD("REPLACE"),
        WORD("ABSTTL"),
        by_frequency ? WORD("FREQ") : WORD("IDLETIME"),
        number_format(usage, digits[1]),
    };

    call_state(call, LENGTH_OF(words) - (usage < 0 ? 2 : 0), words);
}

/* The client's payload may be of a version that only one kind of server reads. */
static void state_restoration(struct call *call, const struct restoration *wanted,
                              const struct key *key)
{
    struct buffer payload = {.heap = call->server->heap};

    if (value_ops(key->entry)->next_deadline) {
        state_fields(call, key);
        return;
    }
    rdb_write_payload(call->server, key->entry, &payload);
    state_payload(call, wanted, buffer_bytes(&payload));
    if (payload.failed)
        propagate_loss(call->server);
    buffer_free(&payload);
}

/* The value is built apart, so a bad payload leaves the key as it was. */
static void restore(struct call *call)
{
    struct server *server = call->server;
    struct restoration wanted = {.usage = USAGE_UNRECORDED, .deadline = NO_DEADLINE};

    for (size_t i = 4; i < call->argc; i++)
        if (!parse_option(call, &i, &wanted))
            return;

    struct key key = call_find(call, call->argv[1]);
    struct key loose = keyspace_loose_key(call->space, key.name);
    if (key.entry && !wanted.replace) {
        call_fail(call, "BUSYKEY Target key name already exists.");
        return;
    }
    if (!parse_deadline(call, &wanted) || !read_payload(call, &loose, wanted.deadline))
        return;
    if (expiry_has_passed(server, wanted.deadline)) {
        key_discard(&loose);
        if (key.entry) {
            call_state(call, WORDS(WORD("DEL"), key.name));
            call_delete(call, &key);
        }
    } else {
        key.created = !key.entry;
        if (key.entry)
            key_delete(&key, server->config.lazyfree.server_del);
        key_attach(&key, &loose);
        call_changed(call, &key, EVENT_GENERIC, "restore");
        usage_restore(key.entry, &server->usage, server_steady_ms(server), wanted.usage);
        if (call_is_propagated(call))
            state_restoration(call, &wanted, &key);
    }
    reply_ok(call->reply);
}

static const struct command rows[] = {
    {"dump", dump, 2, COMMAND_READONLY, ONE_KEY, "key", "The value, serialized for RESTORE."},
    {"restore", restore, -4, COMMAND_WRITE | COMMAND_DENYOOM, ONE_KEY,
     "key ttl serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]",
     "Creates a key from what DUMP gave, here or in Redis or Valkey."},
};

COMMAND_FAMILY(dump_commands, "generic", rows);
