#include "core/persist/aof_commands.h"

#include <errno.h>

#include "core/base/double.h"
#include "core/persist/file.h"
#include "core/server.h"
#include "core/store/members.h"
#include "core/store/string.h"
#include "core/store/table_scan.h"
#include "core/store/zset.h"

enum {
    ARGUMENTS_PER_COMMAND = 128,
    WRITE_SIZE = 256 * 1024,
    KEYS_PER_REPORT = 1024,
};

struct writer {
    struct server *server;
    int fd;
    int error;
    int64_t expired_before;
    uint64_t keys;
    struct reply out;

    /* The command that is being filled, for the key that is being written. */
    const char *verb;
    struct bytes name;
    size_t start;
    size_t argc; /* 0 if there is none */
};

static void drain(struct writer *writer)
{
    struct buffer *out = &writer->out.buffer;

    if (!writer->error && out->failed)
        writer->error = ENOMEM;
    if (!writer->error && !file_write(writer->fd, buffer_bytes(out)))
        writer->error = errno;
    buffer_truncate(out, 0);
}

static void add(struct writer *writer, struct bytes argument)
{
    if (!writer->argc) {
        writer->start = reply_mark(&writer->out);
        reply_text(&writer->out, writer->verb);
        reply_bulk(&writer->out, writer->name);
        writer->argc = 2;
    }
    reply_bulk(&writer->out, argument);
    writer->argc++;
}

static void add_atom(struct writer *writer, struct atom atom)
{
    char room[INTEGER_TEXT_SIZE];

    add(writer, atom_bytes(atom, room));
}

static void end_command(struct writer *writer)
{
    if (writer->argc)
        reply_open_at(&writer->out, writer->start, REPLY_ARRAY, writer->argc);
    writer->argc = 0;
    if (reply_mark(&writer->out) >= WRITE_SIZE)
        drain(writer);
}

static void end_item(struct writer *writer)
{
    if (writer->argc >= ARGUMENTS_PER_COMMAND || reply_mark(&writer->out) >= WRITE_SIZE)
        end_command(writer);
}

static void begin(struct writer *writer, const char *verb)
{
    end_command(writer);
    writer->verb = verb;
}

static void add_member(void *writer, struct bytes member)
{
    add(writer, member);
    end_item(writer);
}

static void add_scored(void *writer, struct zset_item item)
{
    char room[DOUBLE_TEXT_SIZE];

    add(writer, double_format(item.score, room));
    add_member(writer, item.member);
}

static bool is_wanted(const struct writer *writer, const struct pair *field)
{
    return !field->deadline || field->deadline >= writer->expired_before;
}

static void add_field(void *writer, const struct pair *field)
{
    if (!is_wanted(writer, field))
        return;
    add_atom(writer, field->name);
    add_atom(writer, field->value);
    end_item(writer);
}

static void add_field_deadline(void *writer, const struct pair *field)
{
    if (!field->deadline || !is_wanted(writer, field))
        return;
    begin(writer, "HPEXPIREAT");
    add_atom(writer, atom_of_integer(field->deadline));
    add(writer, WORD("FIELDS"));
    add(writer, WORD("1"));
    add_atom(writer, field->name);
}

static void write_value(struct writer *writer, const struct entry *entry)
{
    static const char *const verbs[TYPE_COUNT] = {
        [TYPE_STRING] = "SET", [TYPE_LIST] = "RPUSH", [TYPE_SET] = "SADD",
        [TYPE_ZSET] = "ZADD",  [TYPE_HASH] = "HSET",
    };
    const struct kind_ops *ops = value_ops(entry);
    char room[INTEGER_TEXT_SIZE];

    begin(writer, verbs[ops->type]);
    if (ops->type == TYPE_STRING)
        add(writer, string_get(entry, room));
    else if (ops->type == TYPE_ZSET)
        zset_visit_all(entry, add_scored, writer);
    else if (ops->type == TYPE_HASH)
        members_each(entry, add_field, writer);
    else
        ops->each(entry, add_member, writer);
    if (ops->next_deadline)
        members_each(entry, add_field_deadline, writer);
}

static void write_key(void *context, void *entry)
{
    struct writer *writer = context;
    int64_t deadline = entry_deadline(entry);

    if (++writer->keys % KEYS_PER_REPORT == 0)
        child_report(writer->server, writer->keys);
    if (writer->error || (deadline != NO_DEADLINE && deadline < writer->expired_before))
        return;
    writer->name = entry_name(entry);
    write_value(writer, entry);
    if (deadline != NO_DEADLINE) {
        begin(writer, "PEXPIREAT");
        add_atom(writer, atom_of_integer(deadline));
    }
    end_command(writer);
}

bool aof_write_commands(struct server *server, int fd, bool keep_expired)
{
    struct writer writer = {
        .server = server,
        .fd = fd,
        .expired_before = keep_expired ? INT64_MIN : server->now_ms,
        .out.buffer.heap = server->heap,
    };

    for (int64_t i = 0; i < server->config.databases; i++) {
        if (!server->spaces[i].table.count)
            continue;
        propagate_write_select(&writer.out, i);
        table_scan(&server->spaces[i].table, 0, SIZE_MAX, write_key, &writer);
    }
    drain(&writer);
    buffer_free(&writer.out.buffer);
    errno = writer.error;
    return !writer.error;
}
