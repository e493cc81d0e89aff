#include "core/persist/rdb_value.h"

#include <stdio.h>

#include "core/base/double.h"
#include "core/persist/container.h"
#include "core/store/string.h"

enum {
    /* In place of the length of a score that is text. */
    SCORE_NAN = 253,
    SCORE_INFINITY = 254,
    SCORE_MINUS_INFINITY = 255,
    /* The kinds of a list's nodes. */
    NODE_ELEMENT = 1,
    NODE_LISTPACK = 2,
};

/* What sets an encoding apart, beyond its type and its container. */
enum trait {
    IN_NODES = 1 << 0, /* a count, and that many containers */
    NODES_HAVE_KINDS = 1 << 1,
    TEXT_SCORES = 1 << 2,
    HAS_MINIMUM = 1 << 3,    /* of its deadlines, at its start */
    DEADLINE_FIRST = 1 << 4, /* a length before each field, counted from any minimum */
    DEADLINE_LAST = 1 << 5,  /* after each value: an element, or else 8 bytes */
};

struct encoding {
    enum value_type type; /* a collection's; an empty row is no encoding */
    enum container_format format;
    unsigned traits;
};

static const struct encoding redis_encodings[] = {
    [RDB_LIST] = {TYPE_LIST, CONTAINER_NONE, 0},
    [RDB_LIST_ZIPLIST] = {TYPE_LIST, CONTAINER_ZIPLIST, 0},
    [RDB_LIST_ZIPLISTS] = {TYPE_LIST, CONTAINER_ZIPLIST, IN_NODES},
    [RDB_LIST_LISTPACKS] = {TYPE_LIST, CONTAINER_LISTPACK, IN_NODES | NODES_HAVE_KINDS},
    [RDB_SET] = {TYPE_SET, CONTAINER_NONE, 0},
    [RDB_SET_INTSET] = {TYPE_SET, CONTAINER_INTSET, 0},
    [RDB_SET_LISTPACK] = {TYPE_SET, CONTAINER_LISTPACK, 0},
    [RDB_ZSET_TEXT] = {TYPE_ZSET, CONTAINER_NONE, TEXT_SCORES},
    [RDB_ZSET] = {TYPE_ZSET, CONTAINER_NONE, 0},
    [RDB_ZSET_ZIPLIST] = {TYPE_ZSET, CONTAINER_ZIPLIST, 0},
    [RDB_ZSET_LISTPACK] = {TYPE_ZSET, CONTAINER_LISTPACK, 0},
    [RDB_HASH] = {TYPE_HASH, CONTAINER_NONE, 0},
    [RDB_HASH_ZIPMAP] = {TYPE_HASH, CONTAINER_ZIPMAP, 0},
    [RDB_HASH_ZIPLIST] = {TYPE_HASH, CONTAINER_ZIPLIST, 0},
    [RDB_HASH_LISTPACK] = {TYPE_HASH, CONTAINER_LISTPACK, 0},
    [RDB_REDIS_HASH_TIMED_DRAFT] = {TYPE_HASH, CONTAINER_NONE, DEADLINE_FIRST},
    [RDB_REDIS_HASH_LISTPACK_TIMED_DRAFT] = {TYPE_HASH, CONTAINER_LISTPACK, DEADLINE_LAST},
    [RDB_REDIS_HASH_TIMED] = {TYPE_HASH, CONTAINER_NONE, HAS_MINIMUM | DEADLINE_FIRST},
    [RDB_REDIS_HASH_LISTPACK_TIMED] = {TYPE_HASH, CONTAINER_LISTPACK, HAS_MINIMUM | DEADLINE_LAST},
};

static const struct encoding valkey_timed_hash = {TYPE_HASH, CONTAINER_NONE, DEADLINE_LAST};

/* Where the elements of one value come from: its container, or else the source. */
struct feed {
    struct rdb_reader *reader;
    struct rdb_source *source;
    struct encoding encoding;
    struct container container;
    uint64_t minimum;
};

void rdb_reader_init(struct rdb_reader *reader, struct store *store)
{
    reader->version = 0;
    reader->cutoff = 0;
    reader->fields_expired = 0;
    reader->member = reader->value = (struct buffer){.heap = store->heap};
    assembly_init(&reader->assembly, store);
}

void rdb_reader_close(struct rdb_reader *reader)
{
    source_close(&reader->source);
    buffer_free(&reader->member);
    buffer_free(&reader->value);
    assembly_free(&reader->assembly);
}

bool rdb_version_is_known(uint64_t version)
{
    return version <= RDB_VERSION_REDIS_LATEST || version == RDB_VERSION_VALKEY;
}

/* ---- Elements ---- */

static bool fail_container(const struct feed *feed)
{
    static const char *const errors[] = {
        [CONTAINER_ZIPMAP] = "a zipmap is damaged",
        [CONTAINER_ZIPLIST] = "a ziplist is damaged",
        [CONTAINER_INTSET] = "an intset is damaged",
        [CONTAINER_LISTPACK] = "a listpack is damaged",
    };

    return source_fail(feed->source, errors[feed->encoding.format]);
}

static bool next_atom(struct feed *feed, struct atom *atom)
{
    if (!feed->encoding.format)
        return source_atom(feed->source, atom);
    return container_next(&feed->container, atom) || fail_container(feed);
}

/* For an atom that must outlast the next read. */
static bool next_kept_atom(struct feed *feed, struct buffer *keeper, struct atom *atom)
{
    if (!next_atom(feed, atom))
        return false;
    if (feed->encoding.format || !atom->text)
        return true;

    struct bytes text = {atom->text, atom->len};
    bool kept = source_keep(feed->source, keeper, &text);
    atom->text = text.data;
    return kept;
}

/* NaN if it is no number. */
static double score_of(struct atom atom)
{
    double score;

    if (!atom.text)
        return (double)atom.integer;
    return atom.len && double_parse_loosely((struct bytes){atom.text, atom.len}, &score) ? score
                                                                                         : NAN;
}

static bool next_text_score(struct rdb_source *source, double *score)
{
    uint64_t length;
    struct bytes text;

    if (!source_fixed(source, 1, &length))
        return false;
    if (length >= SCORE_NAN) {
        *score = length == SCORE_NAN ? NAN : length == SCORE_INFINITY ? INFINITY : -INFINITY;
        return true;
    }
    if (!source_bytes(source, length, &text))
        return false;
    *score = score_of(atom_of(text));
    return true;
}

static bool next_score(struct feed *feed, double *score)
{
    struct atom atom;
    uint64_t bits;

    if (feed->encoding.traits & TEXT_SCORES)
        return next_text_score(feed->source, score);
    if (feed->encoding.format) {
        if (!next_atom(feed, &atom))
            return false;
        *score = score_of(atom);
        return true;
    }
    if (!source_fixed(feed->source, sizeof bits, &bits))
        return false;
    memcpy(score, &bits, sizeof *score);
    return true;
}

/* ---- Members ---- */

static bool read_item(struct feed *feed)
{
    char room[INTEGER_TEXT_SIZE];
    struct atom member;
    double score;

    if (!next_kept_atom(feed, &feed->reader->member, &member) || !next_score(feed, &score))
        return false;
    if (isnan(score))
        return source_fail(feed->source, "a score is not a number");
    assembly_add_item(&feed->reader->assembly, (struct zset_item){atom_bytes(member, room), score});
    return true;
}

/* Valkey takes deadlines beyond the year 4199, and here they end then. */
static bool set_deadline(struct feed *feed, struct pair *field, uint64_t time)
{
    field->deadline = time > FIELD_DEADLINE_MAX ? FIELD_DEADLINE_MAX : time ? (int64_t)time : 1;
    return time <= INT64_MAX || source_fail(feed->source, "a field's deadline is out of range");
}

static bool read_deadline_first(struct feed *feed, struct pair *field)
{
    uint64_t time;

    return source_length(feed->source, &time) &&
           (!time ||
            set_deadline(feed, field,
                         feed->encoding.traits & HAS_MINIMUM ? feed->minimum + time - 1 : time));
}

static bool read_deadline_last(struct feed *feed, struct pair *field)
{
    struct atom atom;
    uint64_t time;

    if (feed->encoding.format)
        return next_atom(feed, &atom) && (!atom.text || fail_container(feed)) &&
               (!atom.integer || set_deadline(feed, field, (uint64_t)atom.integer));
    return source_fixed(feed->source, 8, &time) &&
           (time == UINT64_MAX || set_deadline(feed, field, time));
}

static bool read_field(struct feed *feed)
{
    unsigned traits = feed->encoding.traits;
    struct pair field = {0};

    if ((traits & DEADLINE_FIRST && !read_deadline_first(feed, &field)) ||
        !next_kept_atom(feed, &feed->reader->member, &field.name))
        return false;
    if (traits & DEADLINE_LAST ? !next_kept_atom(feed, &feed->reader->value, &field.value) ||
                                     !read_deadline_last(feed, &field)
                               : !next_atom(feed, &field.value))
        return false;
    if (!field.deadline || field.deadline >= feed->reader->cutoff)
        assembly_add(&feed->reader->assembly, &field);
    else
        feed->reader->fields_expired++;
    return true;
}

static bool read_member(struct feed *feed)
{
    struct pair member = {0};

    if (feed->encoding.type == TYPE_HASH)
        return read_field(feed);
    if (feed->encoding.type == TYPE_ZSET)
        return read_item(feed);
    if (!next_atom(feed, &member.name))
        return false;
    assembly_add(&feed->reader->assembly, &member);
    return true;
}

/* ---- Collections ---- */

static bool read_members(struct feed *feed, uint64_t count)
{
    for (; count; count--)
        if (!read_member(feed))
            return false;
    return !feed->encoding.format || container_is_spent(&feed->container) || fail_container(feed);
}

/* `room` must last as long as the container. */
static bool open_container(struct feed *feed, char room[static INTEGER_TEXT_SIZE], uint64_t *count)
{
    enum value_type type = feed->encoding.type;
    size_t stride = feed->encoding.traits & DEADLINE_LAST    ? 3
                    : type == TYPE_HASH || type == TYPE_ZSET ? 2
                                                             : 1;
    struct bytes bytes;

    if (!source_text(feed->source, room, &bytes))
        return false;
    if (!container_open(&feed->container, feed->encoding.format, bytes) ||
        feed->container.count % stride)
        return fail_container(feed);
    *count = feed->container.count / stride;
    return true;
}

static bool read_node(struct feed node)
{
    char room[INTEGER_TEXT_SIZE];
    uint64_t kind = NODE_LISTPACK;
    uint64_t count = 0;

    if (node.encoding.traits & NODES_HAVE_KINDS && !source_length(node.source, &kind))
        return false;
    if (kind == NODE_ELEMENT) {
        node.encoding.format = CONTAINER_NONE;
        return read_member(&node);
    }
    if (kind != NODE_LISTPACK)
        return source_fail(node.source, "a list has a node of an unknown kind");
    return open_container(&node, room, &count) && read_members(&node, count);
}

static bool read_nodes(struct feed *feed, uint64_t count)
{
    for (; count; count--)
        if (!read_node(*feed))
            return false;
    return true;
}

static bool read_collection(struct feed *feed, struct key *key, int64_t deadline)
{
    struct assembly *assembly = &feed->reader->assembly;
    struct rdb_source *source = feed->source;
    bool in_nodes = feed->encoding.traits & IN_NODES;
    char room[INTEGER_TEXT_SIZE];
    uint64_t count = 0;

    if (feed->encoding.traits & HAS_MINIMUM && !source_fixed(source, 8, &feed->minimum))
        return false;
    if (feed->encoding.format && !in_nodes ? !open_container(feed, room, &count)
                                           : !source_length(source, &count))
        return false;
    assembly_begin(assembly, key, feed->encoding.type, count);

    bool read = in_nodes ? read_nodes(feed, count) : read_members(feed, count);
    enum assembly_result result = assembly_end(assembly, deadline);
    if (read && result != ASSEMBLY_OK)
        return source_fail(source,
                           result == ASSEMBLY_REPEAT ? "a member occurs twice" : "out of memory");
    return read;
}

/* ---- Any value ---- */

static bool read_string(struct rdb_source *source, struct key *key, int64_t deadline)
{
    char room[INTEGER_TEXT_SIZE];
    struct bytes text;

    return source_text(source, room, &text) &&
           (string_set(key, text, deadline) || source_fail(source, "out of memory"));
}

/* The number holds nine letters of six bits each, and ten bits of version. */
bool rdb_refuse_module(struct rdb_reader *reader, const char *what)
{
    static const char letters[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    char name[10] = "";
    uint64_t number;

    if (!source_length(&reader->source, &number))
        return false;
    for (size_t i = 0; i + 1 < sizeof name; i++)
        name[i] = letters[number >> (58 - 6 * i) & 63];
    snprintf(reader->message, sizeof reader->message, "%s '%s', and snug has no modules", what,
             name);
    return source_fail(&reader->source, reader->message);
}

static bool speaks_late_redis(const struct rdb_reader *reader)
{
    return reader->version >= RDB_VERSION_REDIS_FIELD_DEADLINES &&
           reader->version != RDB_VERSION_VALKEY;
}

static bool refuse_type(struct rdb_reader *reader, unsigned type)
{
    bool late = speaks_late_redis(reader);
    bool is_stream = type == RDB_STREAM_1 || type == RDB_STREAM_2 || type == RDB_STREAM_3 ||
                     (late && (type == RDB_REDIS_STREAM_4 || type == RDB_REDIS_STREAM_5));

    if (type == RDB_MODULE || type == RDB_MODULE_DRAFT)
        return rdb_refuse_module(reader, "it has the module type");
    snprintf(reader->message, sizeof reader->message,
             "it is %s (type %u), which snug does not have",
             is_stream                         ? "a stream"
             : late && type == RDB_REDIS_ARRAY ? "an array"
                                               : "of an unknown type",
             type);
    return source_fail(&reader->source, reader->message);
}

static struct encoding encoding_of(const struct rdb_reader *reader, unsigned type)
{
    if (type == RDB_VALKEY_HASH_TIMED && reader->version == RDB_VERSION_VALKEY)
        return valkey_timed_hash;
    if (type <= RDB_STREAM_3 || (type < LENGTH_OF(redis_encodings) && speaks_late_redis(reader)))
        return redis_encodings[type];
    return (struct encoding){0};
}

bool rdb_read_value(struct rdb_reader *reader, unsigned type, struct key *key, int64_t deadline)
{
    if (type == RDB_STRING)
        return read_string(&reader->source, key, deadline);

    struct feed feed = {
        .reader = reader, .source = &reader->source, .encoding = encoding_of(reader, type)};
    if (feed.encoding.type == TYPE_STRING)
        return refuse_type(reader, type);
    if (read_collection(&feed, key, deadline))
        return true;
    key_discard(key);
    return false;
}
