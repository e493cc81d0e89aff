#include "doctor/workload/pipeline.h"

#include <stdlib.h>
#include <string.h>

struct request {
    enum operation operation;
    struct key key; /* as the server will find it */
};

struct pipeline {
    struct wire wire;
    struct keyset *keys;
    struct tally *tally;
    struct request requests[WIRE_DEPTH_MAX];
};

static bool reply_is(struct reply reply, char type, const char *text)
{
    return reply.type == type && reply.text && reply.length == strlen(text) &&
           memcmp(reply.text, text, reply.length) == 0;
}

static bool get_is_right(const struct keyset *keys, struct key key, struct reply reply)
{
    if (reply.type != '$')
        return false;
    if (!reply.text)
        return !key_is_live(key);
    return key_is_live(key) && keyset_value_equals(keys, key, reply.text, reply.length);
}

static bool set_is_right(const struct keyset *keys, struct key key, struct reply reply)
{
    (void)keys, (void)key;
    return reply_is(reply, '+', "OK");
}

static bool del_is_right(const struct keyset *keys, struct key key, struct reply reply)
{
    (void)keys;
    return reply_is(reply, ':', key_is_live(key) ? "1" : "0");
}

enum {
    ABSENT = 1,
    LIVE = 2
};

static const struct operation_row {
    const char *name;
    int suits;
    const char *command;
    bool sends_value;
    void (*apply)(struct keyset *keys, uint32_t number);
    bool (*is_right)(const struct keyset *keys, struct key key, struct reply reply);
} operations[OPERATION_COUNT] = {
    [OPERATION_READ] = {"read", ABSENT | LIVE, "GET", false, NULL, get_is_right},
    [OPERATION_INSERT] = {"insert", ABSENT, "SET", true, keyset_write, set_is_right},
    [OPERATION_OVERWRITE] = {"overwrite", LIVE, "SET", true, keyset_write, set_is_right},
    [OPERATION_DELETE] = {"delete", LIVE, "DEL", false, keyset_delete, del_is_right},
};

const char *operation_name(enum operation operation)
{
    return operations[operation].name;
}

bool operation_suits(enum operation operation, struct key key)
{
    return operations[operation].suits & (key_is_live(key) ? LIVE : ABSENT);
}

static bool check_reply(void *context, unsigned slot, struct reply reply, struct error *error)
{
    struct pipeline *pipeline = context;
    struct request request = pipeline->requests[slot];
    const struct operation_row *row = &operations[request.operation];
    if (reply.type == '-')
        return error_set(error, "%s: %.*s", row->name, (int)reply.length, reply.text);
    pipeline->tally->commands++;
    pipeline->tally->wrong += !row->is_right(pipeline->keys, request.key, reply);
    return true;
}

struct pipeline *pipeline_open(const char *socket_path, struct keyset *keys, struct tally *tally,
                               struct error *error)
{
    struct pipeline *pipeline = calloc(1, sizeof *pipeline);
    if (!pipeline) {
        error_set(error, "out of memory");
        return NULL;
    }
    pipeline->keys = keys;
    pipeline->tally = tally;
    if (!wire_open(&pipeline->wire, socket_path, check_reply, pipeline, error)) {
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

bool pipeline_push(struct pipeline *pipeline, enum operation operation, uint32_t number,
                   struct error *error)
{
    const struct operation_row *row = &operations[operation];
    struct keyset *keys = pipeline->keys;
    struct wire *wire = &pipeline->wire;

    pipeline->requests[wire_next_slot(wire)] =
        (struct request){operation, keyset_key(keys, number)};
    if (row->apply)
        row->apply(keys, number);

    struct key key = keyset_key(keys, number);
    size_t size = row->sends_value ? keyset_value_size(keys, key) : 0;
    size_t command_length = strlen(row->command);
    if (!wire_begin(wire, row->sends_value ? 3 : 2, command_length + KEYSET_NAME_MAX + size, error))
        return false;
    memcpy(wire_word(wire, command_length), row->command, command_length);
    keyset_name(keys, number, wire_word(wire, keyset_name_length(keys)));
    if (row->sends_value)
        keyset_value(keys, key, wire_word(wire, size), size);
    return true;
}
