#include "doctor/workload/pipeline.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "doctor/clock.h"

/* For the server's rounding to milliseconds, and a clock of its own that may be stale or slewed. */
#define TTL_SLACK_NS (NS_PER_SECOND / 10)
#define NS_PER_MILLISECOND (NS_PER_SECOND / 1000)

struct request {
    const struct verb *verb;
    struct key found, left; /* as the server will find the key, and leave it */
    int64_t sent;           /* if the keys have TTLs */
};

struct pipeline {
    struct wire wire;
    struct keyset *keys;
    struct tally *tally;
    struct request requests[WIRE_DEPTH_MAX];
};

/* ---- What a reply should be ---- */

typedef bool judge(const struct keyset *keys, const struct request *request, struct reply reply);

/* The byte after a reply's text is its '\r', which ends the number. */
static bool reply_is(struct reply reply, char type, size_t number)
{
    char *end;
    return reply.type == type && reply.text && reply.length > 0 &&
           strtoull(reply.text, &end, 10) == number && end == reply.text + reply.length;
}

static bool reply_is_nil(struct reply reply)
{
    return reply.type == '$' && !reply.text;
}

static bool is_ok(const struct keyset *keys, const struct request *request, struct reply reply)
{
    (void)keys, (void)request;
    return reply.type == '+' && reply.length == 2 && memcmp(reply.text, "OK", 2) == 0;
}

static bool is_value(const struct keyset *keys, const struct request *request, struct reply reply)
{
    if (!key_is_live(request->found))
        return reply_is_nil(reply);
    return reply.type == '$' && reply.text &&
           keyset_value_equals(keys, request->found, reply.text, reply.length);
}

static bool is_score(const struct keyset *keys, const struct request *request, struct reply reply)
{
    return key_is_live(request->found) ? reply_is(reply, '$', keyset_score(keys, request->found))
                                       : reply_is_nil(reply);
}

static bool is_length(const struct keyset *keys, const struct request *request, struct reply reply)
{
    return reply_is(reply, ':', keyset_length(keys, request->left));
}

/* In a list that other connections change too, so any position will do. */
static bool is_position(const struct keyset *keys, const struct request *request,
                        struct reply reply)
{
    (void)keys;
    return key_is_live(request->left) ? reply.type == ':' : reply_is_nil(reply);
}

static bool counts_live(const struct keyset *keys, const struct request *request,
                        struct reply reply)
{
    (void)keys;
    return reply_is(reply, ':', key_is_live(request->found));
}

static bool counts_new(const struct keyset *keys, const struct request *request, struct reply reply)
{
    (void)keys;
    return reply_is(reply, ':', !key_is_live(request->found));
}

/* ---- Operations, and the commands that carry them out ---- */

enum action {
    READ,
    WRITE,
    DELETE,
    ACTIONS
};

/* `arguments` has a letter for each: see put_argument(). */
static const struct verb {
    const char *command, *arguments;
    judge *is_right;
} verbs[KEYSET_TYPES][ACTIONS] = {
    [KEYSET_STRING] = {{"GET", "k", is_value}, {"SET", "kv", is_ok}, {"DEL", "k", counts_live}},
    [KEYSET_APPENDED] = {{"GET", "k", is_value},
                         {"APPEND", "kv", is_length},
                         {"DEL", "k", counts_live}},
    [KEYSET_HASH] = {{"HGET", "kf", is_value},
                     {"HSET", "kfv", counts_new},
                     {"HDEL", "kf", counts_live}},
    [KEYSET_LIST] = {{"LPOS", "km", is_position},
                     {"RPUSH", "km", is_position},
                     {"LREM", "k0m", counts_live}},
    [KEYSET_SET] = {{"SISMEMBER", "km", counts_live},
                    {"SADD", "km", counts_new},
                    {"SREM", "km", counts_live}},
    [KEYSET_ZSET] = {{"ZSCORE", "km", is_score},
                     {"ZADD", "ksm", counts_new},
                     {"ZREM", "km", counts_live}},
};

static const struct verb set_with_ttl = {"SET", "kvpt", is_ok};

enum {
    ABSENT = 1,
    LIVE = 2
};

static const struct operation_row {
    const char *name;
    int suits;
    enum action action;
} operations[OPERATION_COUNT] = {
    [OPERATION_READ] = {"read", ABSENT | LIVE, READ},
    [OPERATION_INSERT] = {"insert", ABSENT, WRITE},
    [OPERATION_OVERWRITE] = {"overwrite", LIVE, WRITE},
    [OPERATION_DELETE] = {"delete", LIVE, DELETE},
};

const char *operation_name(enum operation operation)
{
    return operations[operation].name;
}

bool operation_suits(enum operation operation, struct key key)
{
    return operations[operation].suits & (key_is_live(key) ? LIVE : ABSENT);
}

/* A write that the model could not follow becomes a read: a second copy of a list's element, or one
 * piece more than a version can count. */
static enum action action_for(const struct keyset *keys, enum operation operation, struct key key)
{
    enum action action = operations[operation].action;
    bool is_full = keys->type == KEYSET_LIST
                       ? key_is_live(key)
                       : keys->type == KEYSET_APPENDED && key.version == UINT16_MAX;
    return action == WRITE && is_full ? READ : action;
}

/* A key with a TTL must be there until that may have run out, and gone once it must have. */
static bool is_right_in_time(struct keyset *keys, struct request request, struct reply reply)
{
    struct lifetime *lifetime = &keys->lifetimes[request.found.number];
    int64_t now = clock_now();

    if (request.verb == &set_with_ttl) {
        int64_t ttl = keyset_ttl(keys, request.left) * NS_PER_MILLISECOND;
        *lifetime = (struct lifetime){request.sent + ttl - TTL_SLACK_NS, now + ttl + TTL_SLACK_NS};
    }
    if (request.sent <= lifetime->latest_end && request.verb->is_right(keys, &request, reply))
        return true;
    request.found.version = 0;
    return now >= lifetime->earliest_end && request.verb->is_right(keys, &request, reply);
}

static bool check_reply(void *context, unsigned slot, struct reply reply, struct error *error)
{
    struct pipeline *pipeline = context;
    struct keyset *keys = pipeline->keys;
    const struct request *request = &pipeline->requests[slot];
    if (reply.type == '-')
        return error_set(error, "%s: %.*s", request->verb->command, (int)reply.length, reply.text);
    pipeline->tally->commands++;
    pipeline->tally->wrong += keys->lifetimes ? !is_right_in_time(keys, *request, reply)
                                              : !request->verb->is_right(keys, request, reply);
    return true;
}

struct pipeline *pipeline_open(const struct target *target, struct keyset *keys,
                               struct tally *tally, struct error *error)
{
    struct pipeline *pipeline = calloc(1, sizeof *pipeline);
    if (!pipeline) {
        error_set(error, "out of memory");
        return NULL;
    }
    pipeline->keys = keys;
    pipeline->tally = tally;
    if (!wire_open(&pipeline->wire, target, check_reply, pipeline, error)) {
        free(pipeline);
        return NULL;
    }
    return pipeline;
}

void pipeline_close(struct pipeline *pipeline)
{
    if (!pipeline)
        return;
    wire_close(&pipeline->wire);
    free(pipeline);
}

struct wire *pipeline_wire(struct pipeline *pipeline)
{
    return &pipeline->wire;
}

static void put_text(struct wire *wire, const char *text)
{
    size_t length = strlen(text);
    memcpy(wire_word(wire, length), text, length);
}

static void put_number(struct wire *wire, uint32_t number)
{
    char text[16];
    snprintf(text, sizeof text, "%u", number);
    put_text(wire, text);
}

/* A field is the key's number, and a member is that and its value, which has `size` bytes. */
static void put_argument(struct wire *wire, char letter, const struct keyset *keys, struct key key,
                         size_t size)
{
    char *member;

    switch (letter) {
    case 'k':
        keyset_name(keys, key.number, wire_word(wire, keyset_name_length(keys)));
        break;
    case 'v':
        keyset_value(keys, key, wire_word(wire, size), size);
        break;
    case 'f':
        value_write_digits(key.number, wire_word(wire, KEYSET_DIGITS), KEYSET_DIGITS);
        break;
    case 'm':
        member = wire_word(wire, KEYSET_DIGITS + size);
        value_write_digits(key.number, member, KEYSET_DIGITS);
        keyset_value(keys, key, member + KEYSET_DIGITS, size);
        break;
    case 's':
        put_number(wire, keyset_score(keys, key));
        break;
    case 't':
        put_number(wire, keyset_ttl(keys, key));
        break;
    default:
        put_text(wire, letter == 'p' ? "PX" : "0");
    }
}

bool pipeline_push(struct pipeline *pipeline, enum operation operation, uint32_t number,
                   struct error *error)
{
    struct keyset *keys = pipeline->keys;
    struct wire *wire = &pipeline->wire;
    struct key found = keyset_key(keys, number);
    enum action action = action_for(keys, operation, found);
    const struct verb *verb =
        action == WRITE && keys->lifetimes ? &set_with_ttl : &verbs[keys->type][action];

    if (action != READ)
        (action == WRITE ? keyset_write : keyset_delete)(keys, number);
    struct key key = keyset_key(keys, number);
    pipeline->requests[wire_next_slot(wire)] =
        (struct request){verb, found, key, keys->lifetimes ? clock_now() : 0};

    size_t words = 1 + strlen(verb->arguments);
    size_t size = action == WRITE || keys->type >= KEYSET_LIST ? keyset_value_size(keys, key) : 0;
    if (!wire_begin(wire, words, words * KEYSET_NAME_MAX + size, error))
        return false;
    put_text(wire, verb->command);
    for (const char *letter = verb->arguments; *letter; letter++)
        put_argument(wire, *letter, keys, key, size);
    return true;
}
