#include "core/persist/rdb_load.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/base/memory.h"
#include "core/changes.h"
#include "core/persist/rdb_value.h"
#include "core/server.h"

enum {
    /* Keys go into the table this many at a time, so that their cache misses overlap. */
    QUEUE_LENGTH = 64,
    /* A slot takes about as much, so what the file says of its size cannot cost more than it. */
    SMALLEST_RECORD = 8,
};

/* What comes before a key. */
struct preface {
    int64_t deadline;
    struct usage_record usage;
};

struct rdb_load {
    struct server *server;
    struct rdb_report report;
    struct keyspace *spaces;
    struct keyspace *space; /* the selected one */
    uint64_t reserved_keys;
    bool ended;

    struct preface preface;
    struct buffer name;
    struct key queue[QUEUE_LENGTH];
    size_t queued;
    struct rdb_reader reader;
};

static const struct preface no_preface = {NO_DEADLINE, USAGE_UNRECORDED};

static size_t spaces_size(const struct server *server)
{
    return (size_t)server->config.databases * sizeof *server->spaces;
}

struct rdb_load *rdb_load_open(struct server *server, int fd, bool keep_expired)
{
    struct rdb_load *load = memory_zeroed(server->heap, sizeof *load);

    load->server = server;
    load->spaces = load->space = memory_zeroed(server->heap, spaces_size(server));
    for (int64_t i = 0; i < server->config.databases; i++)
        keyspace_init(&load->spaces[i], &server->store);
    load->preface = no_preface;
    load->name.heap = server->heap;
    rdb_reader_init(&load->reader, &server->store);
    source_open_file(&load->reader.source, server->heap, fd);
    load->reader.cutoff = keep_expired ? 0 : server->now_ms;
    return load;
}

void rdb_load_close(struct rdb_load *load)
{
    struct server *server = load->server;

    for (size_t i = 0; i < QUEUE_LENGTH; i++)
        key_discard(&load->queue[i]);
    for (int64_t i = 0; i < server->config.databases; i++)
        keyspace_clear(&load->spaces[i], true);
    rdb_reader_close(&load->reader);
    buffer_free(&load->name);
    heap_free_pinned(server->heap, load->spaces, spaces_size(server));
    heap_free_pinned(server->heap, load, sizeof *load);
}

const struct rdb_report *rdb_load_report(const struct rdb_load *load)
{
    return &load->report;
}

#define FAIL(load, ...) (snprintf((load)->report.error, RDB_ERROR_SIZE, __VA_ARGS__), false)

static bool fail_at_key(struct rdb_load *load, const struct key *key, const char *why)
{
    return FAIL(load, "key '%.*s' in database %td: %s", BYTES_SHOWN(key->name),
                key->space - load->spaces, why);
}

/* ---- Keys ---- */

static bool admit(struct rdb_load *load, struct key *queued)
{
    if (!queued->entry)
        return true;

    struct key key = {
        .space = queued->space, .name = entry_name(queued->entry), .hash = queued->hash};
    if (table_find(&key.space->table, key.hash, key.name))
        return fail_at_key(load, &key, "it occurs twice");
    key_attach(&key, queued);
    key_recount(&key);
    load->report.keys_loaded++;
    return true;
}

static bool admit_all(struct rdb_load *load)
{
    for (const struct key *key = load->queue; key < load->queue + load->queued; key++)
        table_prefetch_home(&key->space->table, key->hash);
    for (size_t i = 0; i < load->queued; i++)
        if (!admit(load, &load->queue[i]))
            return false;
    load->queued = 0;
    return true;
}

static bool read_key(struct rdb_load *load, unsigned type)
{
    const struct server *server = load->server;
    struct rdb_reader *reader = &load->reader;
    struct key *key = &load->queue[load->queued++];
    struct preface preface = load->preface;
    char room[INTEGER_TEXT_SIZE];
    struct bytes name;

    load->preface = no_preface;
    if (!source_text(&reader->source, room, &name) ||
        !source_keep(&reader->source, &load->name, &name))
        return false;
    *key = keyspace_loose_key(load->space, name);
    if (!rdb_read_value(reader, type, key, preface.deadline))
        return fail_at_key(load, key, reader->source.error);
    if (preface.deadline != NO_DEADLINE && preface.deadline < reader->cutoff) {
        load->report.keys_expired++;
        key_discard(key);
    }
    if (key->entry)
        usage_restore(key->entry, &server->usage, server_steady_ms(server), preface.usage);
    return load->queued < QUEUE_LENGTH || admit_all(load);
}

/* ---- Opcodes ---- */

static bool read_deadline(struct rdb_load *load, bool in_seconds)
{
    uint64_t time;

    if (!source_fixed(&load->reader.source, in_seconds ? 4 : 8, &time))
        return false;

    int64_t deadline = in_seconds ? (int32_t)time * INT64_C(1000) : (int64_t)time;
    load->preface.deadline = deadline < NO_DEADLINE ? 0 : deadline;
    return true;
}

static bool read_usage(struct rdb_load *load, bool is_frequency)
{
    struct rdb_source *source = &load->reader.source;
    struct usage_record *usage = &load->preface.usage;
    uint64_t value;

    if (is_frequency ? !source_fixed(source, 1, &value) : !source_length(source, &value))
        return false;
    *(is_frequency ? &usage->frequency : &usage->idle_seconds) = (int64_t)value;
    return true;
}

static bool read_database(struct rdb_load *load)
{
    int64_t databases = load->server->config.databases;
    uint64_t number;

    if (!source_length(&load->reader.source, &number))
        return false;
    if (number >= (uint64_t)databases)
        return FAIL(load, "it has a database %" PRIu64 ", and 'databases' is only %" PRId64, number,
                    databases);
    load->space = &load->spaces[number];
    return true;
}

static bool read_sizes(struct rdb_load *load)
{
    struct rdb_source *source = &load->reader.source;
    uint64_t most =
        source->size == UINT64_MAX ? 0 : source->size / SMALLEST_RECORD - load->reserved_keys;
    uint64_t keys;

    if (!source_length(source, &keys) || !source_length(source, &(uint64_t){0}))
        return false;
    keys = keys < most ? keys : most;
    load->reserved_keys += keys;
    keyspace_reserve(load->space, keys);
    return true;
}

static void note_aux(struct rdb_report *report, struct bytes name, struct bytes value)
{
    struct rdb_position *position = &report->position;
    int64_t number;

    if (bytes_is(name, "repl-id") && value.len == sizeof position->id - 1)
        memcpy(position->id, value.data, value.len);
    if (!number_parse(value, &number))
        return;
    if (bytes_is(name, "repl-offset"))
        position->offset = number;
    else if (bytes_is(name, "repl-stream-db"))
        position->database = number;
    else if (bytes_is(name, "used-mem"))
        report->used_memory = number;
}

static bool read_aux(struct rdb_load *load)
{
    struct rdb_source *source = &load->reader.source;
    char room[INTEGER_TEXT_SIZE];
    struct bytes name;
    struct bytes value;

    if (!source_text(source, room, &name) || !source_keep(source, &load->name, &name) ||
        !source_text(source, room, &value))
        return false;
    note_aux(&load->report, name, value);
    return true;
}

/* A cluster slot's number and two counts. */
static bool skip_slot_info(struct rdb_source *source)
{
    uint64_t unused;

    for (int i = 0; i < 3; i++)
        if (!source_length(source, &unused))
            return false;
    return true;
}

/* The first line of a library's code gives its name. */
static bool refuse_function(struct rdb_load *load)
{
    char room[INTEGER_TEXT_SIZE];
    struct bytes code;

    if (!source_text(&load->reader.source, room, &code))
        return false;

    const char *line_end = memchr(code.data, '\n', code.len);
    if (line_end)
        code.len = (size_t)(line_end - code.data);
    return FAIL(load, "it has the function library '%.*s', and snug has no functions",
                BYTES_SHOWN(code));
}

/* A writer that was told not to sum writes 0. */
static bool read_end(struct rdb_load *load)
{
    struct rdb_source *source = &load->reader.source;
    uint64_t actual = source_checksum(source);
    uint64_t stated = 0;

    load->ended = true;
    if (load->reader.version >= RDB_VERSION_CHECKSUM && !source_fixed(source, 8, &stated))
        return false;
    if (stated && stated != actual && load->server->config.rdbchecksum)
        return FAIL(load, "the checksum is wrong");
    return admit_all(load);
}

static bool read_record(struct rdb_load *load)
{
    uint64_t code;

    if (!source_fixed(&load->reader.source, 1, &code))
        return false;
    switch (code) {
    case RDB_OP_DEADLINE_MS:
    case RDB_OP_DEADLINE_SECONDS:
        return read_deadline(load, code == RDB_OP_DEADLINE_SECONDS);
    case RDB_OP_IDLE:
    case RDB_OP_FREQUENCY:
        return read_usage(load, code == RDB_OP_FREQUENCY);
    case RDB_OP_DATABASE:
        return read_database(load);
    case RDB_OP_SIZES:
        return read_sizes(load);
    case RDB_OP_AUX:
        return read_aux(load);
    case RDB_OP_SLOT_INFO:
        return skip_slot_info(&load->reader.source);
    case RDB_OP_FUNCTION:
    case RDB_OP_FUNCTION_DRAFT:
        return refuse_function(load);
    case RDB_OP_MODULE:
        return rdb_refuse_module(&load->reader, "it has data of the module");
    case RDB_OP_FOREIGN:
        return FAIL(load, "it has %s, which snug cannot keep",
                    load->reader.version == RDB_VERSION_VALKEY ? "a cluster slot being imported"
                                                               : "a module's metadata on a key");
    case RDB_OP_END:
        return read_end(load);
    default:
        return read_key(load, (unsigned)code);
    }
}

/* ---- The whole ---- */

static bool read_magic(struct rdb_load *load)
{
    struct bytes magic;
    unsigned version = 0;

    if (!source_bytes(&load->reader.source, RDB_MAGIC_SIZE, &magic))
        return false;

    bool is_valkey = memcmp(magic.data, "VALKEY", 6) == 0;
    size_t at = is_valkey ? 6 : memcmp(magic.data, "REDIS", 5) == 0 ? 5 : 0;
    for (; at && at < magic.len && magic.data[at] >= '0' && magic.data[at] <= '9'; at++)
        version = version * 10 + (unsigned)(magic.data[at] - '0');
    if (at < magic.len)
        return FAIL(load, "it is not an RDB file");
    if (!version || !rdb_version_is_known(version) || is_valkey != (version == RDB_VERSION_VALKEY))
        return FAIL(load, "its format is %.*s, and snug reads up to REDIS%04d and VALKEY%03d",
                    BYTES_SHOWN(magic), RDB_VERSION_REDIS_LATEST, RDB_VERSION_VALKEY);
    load->reader.version = version;
    return true;
}

enum load_result rdb_load_step(struct rdb_load *load)
{
    struct rdb_source *source = &load->reader.source;
    struct rdb_report *report = &load->report;
    uint64_t start = report->bytes;
    bool is_well = start || read_magic(load);

    while (is_well && !load->ended && source->passed < start + LOAD_STEP_BYTES)
        is_well = read_record(load);
    report->bytes = source_offset(source);
    report->fields_expired = load->reader.fields_expired;
    load->server->loading.loaded_bytes += report->bytes - start;
    if (is_well)
        return load->ended ? LOAD_DONE : LOAD_MORE;

    size_t length = strlen(report->error);
    snprintf(report->error + length, RDB_ERROR_SIZE - length, "%s (at byte %" PRIu64 ")",
             length ? "" : source->error, report->bytes);
    return LOAD_FAILED;
}

void rdb_load_commit(struct rdb_load *load)
{
    struct server *server = load->server;

    for (int64_t i = 0; i < server->config.databases; i++)
        keyspace_trim(&load->spaces[i]);
    changes_replace_all(server, load->spaces);
    server->loading.keys_loaded = load->report.keys_loaded;
    server->loading.keys_expired = load->report.keys_expired;
    server->loading.writer_memory = load->report.used_memory;
}
