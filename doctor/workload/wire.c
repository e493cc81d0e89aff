#include "doctor/workload/wire.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "doctor/collect/transport.h"

enum {
    READ_SIZE = 64 << 10,
    FRAMING_MAX = 32, /* bytes around one word, or before the first */
};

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

static void buffer_put_header(struct buffer *buffer, char type, size_t count)
{
    char digits[20];
    size_t first = sizeof digits;
    for (size_t rest = count; rest > 0 || first == sizeof digits; rest /= 10)
        digits[--first] = (char)('0' + rest % 10);

    buffer_put(buffer, &type, 1);
    buffer_put(buffer, digits + first, sizeof digits - first);
    buffer_put(buffer, "\r\n", 2);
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

bool wire_open(struct wire *wire, const struct target *target, wire_listener *listener,
               void *context, struct error *error)
{
    *wire = (struct wire){.target = target,
                          .link = target_connect(target, error),
                          .listener = listener,
                          .context = context};
    return wire->link != NULL;
}

void wire_close(struct wire *wire)
{
    link_close(wire->link);
    free(wire->output.bytes);
    free(wire->input.bytes);
}

bool wire_begin(struct wire *wire, size_t words, size_t bytes, struct error *error)
{
    assert(wire_pending(wire) < WIRE_DEPTH_MAX);
    if (!buffer_reserve(&wire->output, (words + 1) * FRAMING_MAX + bytes))
        return error_set(error, "out of memory");
    buffer_put_header(&wire->output, '*', words);
    wire->begun++;
    return true;
}

char *wire_word(struct wire *wire, size_t size)
{
    struct buffer *output = &wire->output;
    buffer_put_header(output, '$', size);
    char *content = output->bytes + output->end;
    output->end += size;
    buffer_put(output, "\r\n", 2);
    return content;
}

bool wire_send(struct wire *wire, struct error *error)
{
    struct buffer *output = &wire->output;
    if (output->start == output->end)
        return true;

    if (!target_is_open(wire->target, error))
        return false;
    ssize_t sent = transport_offer(link_transport(wire->link), output->bytes + output->start,
                                   output->end - output->start, error);
    if (sent < 0)
        return false;
    output->start += (size_t)sent;
    return true;
}

static bool deliver(struct wire *wire, struct reply reply, struct error *error)
{
    if (wire_pending(wire) == 0)
        return error_set(error, "the server sent more replies than it was sent commands");

    long count = reply.type == '*' && reply.text ? strtol(reply.text, NULL, 10) : 0;
    bool nested = wire->elements > 0;
    wire->elements += (count > 0 ? count : 0) - nested;
    if (wire->elements > 0)
        return true;
    if (nested || reply.type == '*')
        reply = (struct reply){.type = '*', .text = nested ? "" : NULL};
    return wire->listener(wire->context, wire->answered++ % WIRE_DEPTH_MAX, reply, error);
}

bool wire_receive(struct wire *wire, struct error *error)
{
    struct buffer *input = &wire->input;
    if (!buffer_reserve(input, READ_SIZE))
        return error_set(error, "out of memory");

    /* TLS gives a whole record to so large a read, and keeps nothing that poll() would miss. */
    ssize_t received = transport_take(link_transport(wire->link), input->bytes + input->end,
                                      input->capacity - input->end, error);
    if (received < 0)
        return false;
    input->end += (size_t)received;

    for (struct reply reply; buffer_take_reply(input, &reply);)
        if (!deliver(wire, reply, error))
            return false;
    return true;
}

struct pollfd wire_interest(const struct wire *wire)
{
    bool unsent = wire->output.start < wire->output.end;
    return (struct pollfd){
        .fd = link_descriptor(wire->link),
        .events = unsent ? POLLIN | POLLOUT : POLLIN,
    };
}

bool wire_drain(struct wire *wire, unsigned pending, struct error *error)
{
    while (wire_pending(wire) > pending) {
        if (!wire_send(wire, error))
            return false;
        struct pollfd interest = wire_interest(wire);
        if (poll(&interest, 1, LINK_PRIVATE_TIMEOUT_SECONDS * 1000) == 0)
            return error_set(error, "no reply in %d s", LINK_PRIVATE_TIMEOUT_SECONDS);
        if (!wire_receive(wire, error))
            return false;
    }
    return true;
}
