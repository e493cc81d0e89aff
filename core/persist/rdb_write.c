#include "core/persist/rdb_write.h"

#include <errno.h>
#include <stdio.h>

#include "core/commands/info.h"
#include "core/persist/rdb_sink.h"
#include "core/store/entries.h"
#include "core/store/members.h"
#include "core/store/string.h"
#include "core/store/zset.h"

enum {
    KEYS_PER_REPORT = 1024
};

/* The fields of a hash that are to be written. */
struct survey {
    size_t count;
    int64_t first_deadline;
};

struct writer {
    struct rdb_sink sink;
    struct server *server;
    enum rdb_dialect dialect;
    int64_t cutoff; /* what has an earlier deadline is left out */
    struct survey fields;
    uint64_t keys_done;
    bool has_field_deadlines;
};

/* ---- Values ---- */

static bool has_expired(const struct writer *writer, const struct pair *field)
{
    return field->deadline && field->deadline < writer->cutoff;
}

static void survey_field(void *context, const struct pair *field)
{
    struct writer *writer = context;
    struct survey *survey = &writer->fields;

    if (!has_expired(writer, field)) {
        survey->count++;
        survey->first_deadline = field_deadline_first(survey->first_deadline, field->deadline);
    }
}

/* False for a hash whose fields have all expired. */
static bool survey_value(struct writer *writer, const struct entry *entry)
{
    writer->fields = (struct survey){0};
    if (value_type(entry) != TYPE_HASH)
        return true;
    if (value_ops(entry)->next_deadline)
        members_each(entry, survey_field, writer);
    else
        writer->fields.count = members_count(entry);
    return writer->fields.count;
}

static void put_field(void *context, const struct pair *field)
{
    struct writer *writer = context;
    int64_t first = writer->fields.first_deadline;

    if (has_expired(writer, field))
        return;
    if (first && writer->dialect == RDB_REDIS)
        sink_length(&writer->sink, field->deadline ? (uint64_t)(field->deadline - first + 1) : 0);
    sink_atom(&writer->sink, field->name);
    sink_atom(&writer->sink, field->value);
    if (first && writer->dialect == RDB_VALKEY)
        sink_fixed(&writer->sink, field->deadline ? (uint64_t)field->deadline : UINT64_MAX, 8);
}

static void put_hash(struct writer *writer, const struct entry *entry)
{
    if (writer->fields.first_deadline && writer->dialect == RDB_REDIS)
        sink_fixed(&writer->sink, (uint64_t)writer->fields.first_deadline, 8);
    sink_length(&writer->sink, writer->fields.count);
    members_each(entry, put_field, writer);
}

static void put_member(void *sink, const struct pair *member)
{
    sink_atom(sink, member->name);
}

static void put_element(void *sink, struct bytes element)
{
    sink_atom(sink, atom_of(element));
}

static void put_item(void *sink, struct zset_item item)
{
    uint64_t bits;

    memcpy(&bits, &item.score, sizeof bits);
    put_element(sink, item.member);
    sink_fixed(sink, bits, sizeof bits);
}

static void put_string(struct rdb_sink *sink, const struct entry *entry)
{
    char room[INTEGER_TEXT_SIZE];
    int64_t integer;

    if (entry->kind == KIND_INTEGER && string_get_integer(entry, &integer))
        sink_atom(sink, atom_of_integer(integer));
    else
        sink_text(sink, string_get(entry, room));
}

/* These two follow survey_value(). */

static enum rdb_type type_of(const struct writer *writer, const struct entry *entry)
{
    static const enum rdb_type plain[TYPE_COUNT] = {
        [TYPE_STRING] = RDB_STRING, [TYPE_LIST] = RDB_LIST, [TYPE_SET] = RDB_SET,
        [TYPE_ZSET] = RDB_ZSET,     [TYPE_HASH] = RDB_HASH,
    };

    if (!writer->fields.first_deadline)
        return plain[value_type(entry)];
    return writer->dialect == RDB_VALKEY ? RDB_VALKEY_HASH_TIMED : RDB_REDIS_HASH_TIMED;
}

static void put_value(struct writer *writer, const struct entry *entry)
{
    const struct kind_ops *ops = value_ops(entry);
    struct rdb_sink *sink = &writer->sink;

    if (ops->type == TYPE_STRING) {
        put_string(sink, entry);
    } else if (ops->type == TYPE_HASH) {
        put_hash(writer, entry);
    } else {
        sink_length(sink, ops->length(entry));
        if (ops->type == TYPE_SET)
            members_each(entry, put_member, sink);
        else if (ops->type == TYPE_ZSET)
            zset_visit_all(entry, put_item, sink);
        else
            ops->each(entry, put_element, sink);
    }
}

static unsigned version_of(const struct writer *writer)
{
    if (!writer->has_field_deadlines)
        return RDB_VERSION_PLAIN;
    return writer->dialect == RDB_VALKEY ? RDB_VERSION_VALKEY : RDB_VERSION_REDIS_FIELD_DEADLINES;
}

void rdb_write_payload(struct server *server, const struct entry *entry, struct buffer *out)
{
    size_t start = buffer_length(out);
    struct writer writer = {
        .sink = {.out = out, .fd = -1, .compresses = server->config.rdbcompression},
        .dialect = (enum rdb_dialect)server->config.rdb_dialect,
    };

    survey_value(&writer, entry);
    writer.has_field_deadlines = writer.fields.first_deadline;
    sink_byte(&writer.sink, type_of(&writer, entry));
    put_value(&writer, entry);
    sink_fixed(&writer.sink, version_of(&writer), 2);

    struct bytes all = buffer_bytes(out);
    if (!out->failed)
        sink_fixed(&writer.sink, rdb_checksum(0, all.data + start, all.len - start), 8);
}

/* ---- Keys ---- */

static bool is_wanted(struct writer *writer, const struct entry *entry)
{
    return (entry_deadline(entry) == NO_DEADLINE || entry_deadline(entry) >= writer->cutoff) &&
           survey_value(writer, entry);
}

static void put_usage(struct writer *writer, const struct entry *entry)
{
    const struct server *server = writer->server;

    if (server->usage.measure == USAGE_FREQUENCY) {
        sink_byte(&writer->sink, RDB_OP_FREQUENCY);
        sink_byte(&writer->sink,
                  (unsigned)usage_frequency(entry, &server->usage, server_steady_ms(server)));
    } else if (server->usage.measure == USAGE_ACCESSED && server->policy->order == ORDER_USAGE) {
        sink_byte(&writer->sink, RDB_OP_IDLE);
        sink_length(&writer->sink, (uint64_t)usage_idle_seconds(entry, server_steady_ms(server)));
    }
}

static bool put_key(void *context, const struct entry *entry)
{
    struct writer *writer = context;

    if (++writer->keys_done % KEYS_PER_REPORT == 0 || value_has_root(entry))
        child_report(writer->server, writer->keys_done);
    if (!is_wanted(writer, entry))
        return true;
    if (entry_deadline(entry) != NO_DEADLINE) {
        sink_byte(&writer->sink, RDB_OP_DEADLINE_MS);
        sink_fixed(&writer->sink, (uint64_t)entry_deadline(entry), 8);
    }
    put_usage(writer, entry);
    sink_byte(&writer->sink, type_of(writer, entry));
    sink_text(&writer->sink, entry_name(entry));
    put_value(writer, entry);
    return !writer->sink.error;
}

/* ---- The whole ---- */

static bool look_for_field_deadlines(void *context, const struct entry *entry)
{
    struct writer *writer = context;

    if (is_wanted(writer, entry) && writer->fields.first_deadline)
        writer->has_field_deadlines = true;
    return !writer->has_field_deadlines;
}

static void put_aux(struct rdb_sink *sink, const char *name, struct atom value)
{
    sink_byte(sink, RDB_OP_AUX);
    sink_text(sink, bytes_of(name));
    sink_atom(sink, value);
}

static void put_header(struct writer *writer, const struct rdb_choices *choices)
{
    const struct server *server = writer->server;
    const struct rdb_position *position = &choices->position;
    struct rdb_sink *sink = &writer->sink;
    char magic[32];

    /* Whatever has a deadline is on the schedule. */
    for (int64_t i = 0; i < server->config.databases; i++)
        if (server->spaces[i].schedule.urgency)
            entries_visit(&server->spaces[i], SLOT_HAS_FIELD_DEADLINES, look_for_field_deadlines,
                          writer);
    snprintf(magic, sizeof magic,
             version_of(writer) == RDB_VERSION_VALKEY ? "VALKEY%03u" : "REDIS%04u",
             version_of(writer));
    sink_bytes(sink, magic, RDB_MAGIC_SIZE);
    put_aux(sink, "redis-ver", atom_of(bytes_of(REDIS_VERSION)));
    put_aux(sink, "snug-ver", atom_of(bytes_of(SNUG_VERSION)));
    put_aux(sink, "redis-bits", atom_of_integer(64));
    put_aux(sink, "ctime", atom_of_integer(server->now_ms / 1000));
    put_aux(sink, "used-mem", atom_of_integer((int64_t)heap_used(server->heap)));
    if (position->id[0]) {
        put_aux(sink, "repl-stream-db", atom_of_integer(position->database));
        put_aux(sink, "repl-id", atom_of(bytes_of(position->id)));
        put_aux(sink, "repl-offset", atom_of_integer(position->offset));
    }
    put_aux(sink, "aof-base", atom_of_integer(choices->aof_base));
}

static void put_database(struct writer *writer, size_t number)
{
    const struct keyspace *space = &writer->server->spaces[number];

    if (!space->table.count)
        return;
    sink_byte(&writer->sink, RDB_OP_DATABASE);
    sink_length(&writer->sink, number);
    sink_byte(&writer->sink, RDB_OP_SIZES);
    sink_length(&writer->sink, space->table.count);
    sink_length(&writer->sink, space->deadlines);
    entries_visit(space, 0, put_key, writer);
}

bool rdb_write(struct server *server, int fd, const struct rdb_choices *choices)
{
    struct buffer out = {.heap = server->heap};
    struct writer writer = {
        .sink = {.out = &out, .fd = fd, .compresses = server->config.rdbcompression},
        .server = server,
        .dialect = choices->dialect,
        .cutoff = choices->keep_expired ? 0 : server->now_ms,
    };

    put_header(&writer, choices);
    for (size_t i = 0; i < (size_t)server->config.databases; i++)
        put_database(&writer, i);
    sink_byte(&writer.sink, RDB_OP_END);
    sink_flush(&writer.sink);
    sink_fixed(&writer.sink, server->config.rdbchecksum ? writer.sink.checksum : 0, 8);
    sink_flush(&writer.sink);
    buffer_free(&out);
    errno = writer.sink.error;
    return !errno;
}
