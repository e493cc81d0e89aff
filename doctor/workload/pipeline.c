#include "doctor/workload/pipeline.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "doctor/collect/link.h"

enum {
    READ_SIZE = 64 << 10,
    FRAMING_MAX = 64, /* bytes of a command that are neither its key nor its value */
};

/* Holds the bytes in [start, end). */
struct buffer {
    char *bytes;
    size_t start, end, capacity;
};

struct request {
    enum operation operation;
    struct key key; /* as the server will find it */
};

struct pipeline {
    struct link *link;
    struct keyset *keys;
    struct tally *tally;
    struct buffer output, input;
    unsigned pushed, answered; /* positions in the ring of requests, free to wrap */
    struct request requests[PIPELINE_DEPTH_MAX];
};

struct reply {
    char type;
    const char *text; /* the rest of the line, or a bulk string's bytes; NULL for nil */
    size_t length;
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
    const char *opening; /* the command, up to its key */
    bool sends_value;
    void (*apply)(struct keyset *keys, uint32_t number);
    bool (*is_right)(const struct keyset *keys, struct key key, struct reply reply);
} operations[OPERATION_COUNT] = {
    [OPERATION_READ] = {"read", ABSENT | LIVE, "*2\r\n$3\r\nGET\r\n", false, NULL, get_is_right},
    [OPERATION_INSERT] = {"insert", ABSENT, "*3\r\n$3\r\nSET\r\n", true, keyset_write,
                          set_is_right},
    [OPERATION_OVERWRITE] = {"overwrite", LIVE, "*3\r\n$3\r\nSET\r\n", true, keyset_write,
                             set_is_right},
    [OPERATION_DELETE] = {"delete", LIVE, "*2\r\n$3\r\nDEL\r\n", false, keyset_delete,
                          del_is_right},
};

const char *operation_name(enum operation operation)
{
    return operations[operation].name;
}

bool operation_suits(enum operation operation, struct key key)
{
    return operations[operation].suits & (key_is_live(key) ? LIVE : ABSENT);
}

/* Makes room for `size` more bytes at the end. */
static bool buffer_reserve(struct buffer *buffer, size_t size)
{
    if (buffer->start == buffer->end)
        buffer->start = buffer->end = 0;
    if (buffer->capacity - buffer->end >= size)
        return true;

    if (buffer->start > 0) {
        buffer->end -= buffer->start;
        memmove(buffer->bytes, buffer->bytes + buffer->start, buffer->end);
        buffer->start = 0;
    }
    size_t capacity = 2 * (buffer->end + size);
    if (capacity <= buffer->capacity)
        return true;
    char *bytes = realloc(buffer->bytes, capacity);
    if (!bytes)
        return false;
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return true;
}

static void buffer_put(struct buffer *buffer, const char *bytes, size_t size)
{
    memcpy(buffer->bytes + buffer->end, bytes, size);
    buffer->end += size;
}

/* Frames a bulk string in reserved room, and returns where its `size` bytes go. */
static char *buffer_put_bulk(struct buffer *buffer, size_t size)
{
    char digits[20];
    size_t first = sizeof digits;
    for (size_t rest = size; rest > 0 || first == sizeof digits; rest /= 10)
        digits[--first] = (char)('0' + rest % 10);

    buffer_put(buffer, "$", 1);
    buffer_put(buffer, digits + first, sizeof digits - first);
    buffer_put(buffer, "\r\n", 2);
    char *content = buffer->bytes + buffer->end;
    buffer->end += size;
    buffer_put(buffer, "\r\n", 2);
    return content;
}

/* Takes one line or bulk string from the buffer, if all of it has arrived. */
static bool buffer_take_reply(struct buffer *buffer, struct reply *reply)
{
    const char *line = buffer->bytes + buffer->start;
    size_t available = buffer->end - buffer->start;
    const char *newline = available >= 3 ? memchr(line + 2, '\n', available - 2) : NULL;
    if (!newline)
        return false;

    size_t size = (size_t)(newline + 1 - line);
    *reply = (struct reply){.type = line[0], .text = line + 1, .length = size - 3};
    if (reply->type == '$' && line[1] == '-') {
        reply->text = NULL;
    } else if (reply->type == '$') {
        reply->text = newline + 1;
        reply->length = 0;
        for (const char *digit = line + 1; digit < newline - 1; digit++)
            reply->length = reply->length * 10 + (size_t)(*digit - '0');
        if (reply->length > available || size + reply->length + 2 > available)
            return false;
        size += reply->length + 2;
    }
    buffer->start += size;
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
    pipeline->link = link_open(socket_path, error);
    if (!pipeline->link) {
        free(pipeline);
        return NULL;
    }
    return pipeline;
}

void pipeline_close(struct pipeline *pipeline)
{
    if (!pipeline)
        return;
    link_close(pipeline->link);
    free(pipeline->output.bytes);
    free(pipeline->input.bytes);
    free(pipeline);
}

unsigned pipeline_pending(const struct pipeline *pipeline)
{
    return pipeline->pushed - pipeline->answered;
}

bool pipeline_push(struct pipeline *pipeline, enum operation operation, uint32_t number,
                   struct error *error)
{
    const struct operation_row *row = &operations[operation];
    struct keyset *keys = pipeline->keys;
    struct buffer *output = &pipeline->output;

    assert(pipeline_pending(pipeline) < PIPELINE_DEPTH_MAX);
    pipeline->requests[pipeline->pushed++ % PIPELINE_DEPTH_MAX] =
        (struct request){operation, keyset_key(keys, number)};
    if (row->apply)
        row->apply(keys, number);

    struct key key = keyset_key(keys, number);
    size_t size = row->sends_value ? keyset_value_size(keys, key) : 0;
    if (!buffer_reserve(output, FRAMING_MAX + KEYSET_NAME_MAX + size))
        return error_set(error, "out of memory");
    buffer_put(output, row->opening, strlen(row->opening));
    keyset_name(keys, number, buffer_put_bulk(output, keyset_name_length(keys)));
    if (row->sends_value)
        keyset_value(keys, key, buffer_put_bulk(output, size), size);
    return true;
}

bool pipeline_send(struct pipeline *pipeline, struct error *error)
{
    struct buffer *output = &pipeline->output;
    if (output->start == output->end)
        return true;

    ssize_t sent = send(link_descriptor(pipeline->link), output->bytes + output->start,
                        output->end - output->start, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0)
        return errno == EAGAIN || error_set(error, "cannot write to the server: %m");
    output->start += (size_t)sent;
    return true;
}

static bool check_reply(struct pipeline *pipeline, struct reply reply, struct error *error)
{
    if (pipeline_pending(pipeline) == 0)
        return error_set(error, "the server sent more replies than it was sent commands");

    struct request request = pipeline->requests[pipeline->answered++ % PIPELINE_DEPTH_MAX];
    const struct operation_row *row = &operations[request.operation];
    if (reply.type == '-')
        return error_set(error, "%s: %.*s", row->name, (int)reply.length, reply.text);
    pipeline->tally->commands++;
    pipeline->tally->wrong += !row->is_right(pipeline->keys, request.key, reply);
    return true;
}

bool pipeline_receive(struct pipeline *pipeline, struct error *error)
{
    struct buffer *input = &pipeline->input;
    if (!buffer_reserve(input, READ_SIZE))
        return error_set(error, "out of memory");

    ssize_t received = recv(link_descriptor(pipeline->link), input->bytes + input->end,
                            input->capacity - input->end, MSG_DONTWAIT);
    if (received < 0)
        return errno == EAGAIN || error_set(error, "cannot read from the server: %m");
    if (received == 0)
        return error_set(error, "the server closed the connection");
    input->end += (size_t)received;

    for (struct reply reply; buffer_take_reply(input, &reply);)
        if (!check_reply(pipeline, reply, error))
            return false;
    return true;
}

struct pollfd pipeline_interest(const struct pipeline *pipeline)
{
    bool unsent = pipeline->output.start < pipeline->output.end;
    return (struct pollfd){
        .fd = link_descriptor(pipeline->link),
        .events = unsent ? POLLIN | POLLOUT : POLLIN,
    };
}

bool pipeline_drain(struct pipeline *pipeline, unsigned pending, struct error *error)
{
    while (pipeline_pending(pipeline) > pending) {
        if (!pipeline_send(pipeline, error))
            return false;
        struct pollfd interest = pipeline_interest(pipeline);
        if (poll(&interest, 1, LINK_TIMEOUT_SECONDS * 1000) == 0)
            return error_set(error, "no reply in %d s", LINK_TIMEOUT_SECONDS);
        if (!pipeline_receive(pipeline, error))
            return false;
    }
    return true;
}
