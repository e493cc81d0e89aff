#include "core/reply.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/base/double.h"
#include "core/base/escape.h"
#include "core/base/number.h"

enum {
    HEADER_SIZE = 1 + INTEGER_TEXT_SIZE + 2,
    ERROR_LIMIT = 2048,
    /* Copying this much costs about as much as a system call. */
    SENT_THROUGH_FROM = 32 * 1024,
};

static char *end_line(char *at)
{
    return mempcpy(at, "\r\n", 2);
}

/* Writes a line such as "$5\r\n", and returns its end. */
static char *write_header(char *at, char type, int64_t number)
{
    *at++ = type;
    return end_line(at + number_format(number, at).len);
}

static void commit(struct reply *reply, const char *end)
{
    reply->buffer.end = (size_t)(end - reply->buffer.data);
}

static void add_header(struct reply *reply, char type, int64_t number)
{
    char *at = buffer_reserve(&reply->buffer, HEADER_SIZE);

    if (at)
        commit(reply, write_header(at, type, number));
}

static void insert_header(struct reply *reply, size_t mark, char type, size_t number)
{
    char header[HEADER_SIZE];
    const char *end = write_header(header, type, (int64_t)number);

    buffer_insert(&reply->buffer, mark, (struct bytes){header, (size_t)(end - header)});
}

static void add(struct reply *reply, const char *text)
{
    buffer_append(&reply->buffer, text, strlen(text));
}

void reply_ok(struct reply *reply)
{
    add(reply, "+OK\r\n");
}

void reply_status(struct reply *reply, const char *status)
{
    add(reply, "+");
    add(reply, status);
    add(reply, "\r\n");
}

void reply_error(struct reply *reply, const char *format, ...)
{
    char message[ERROR_LIMIT];
    char shown[ERROR_LIMIT];
    va_list args;

    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    for (char *line_end = message; (line_end = strpbrk(line_end, "\r\n"));)
        *line_end = ' ';
    escape_controls(bytes_of(message), shown, sizeof shown);
    buffer_printf(&reply->buffer, "-%s\r\n", shown);
    reply_note_error(reply, shown);
}

void reply_note_error(struct reply *reply, const char *message)
{
    escape_controls((struct bytes){message, strcspn(message, " ")}, reply->error_code,
                    sizeof reply->error_code);
}

void reply_integer(struct reply *reply, int64_t value)
{
    add_header(reply, ':', value);
}

void reply_count(struct reply *reply, size_t count)
{
    reply_integer(reply, (int64_t)count);
}

void reply_bulk(struct reply *reply, struct bytes value)
{
    char *at = buffer_reserve(&reply->buffer, HEADER_SIZE + value.len + 2);

    if (at) {
        at = write_header(at, '$', (int64_t)value.len);
        commit(reply, end_line(mempcpy(at, value.data, value.len)));
    }
}

void reply_last_bulk(struct reply *reply, struct bytes value)
{
    if (value.len < SENT_THROUGH_FROM || !reply->send_through) {
        reply_bulk(reply, value);
        return;
    }
    add_header(reply, '$', (int64_t)value.len);

    size_t sent = reply->send_through(reply, value);
    if (sent < value.len && buffer_reserve(&reply->buffer, value.len - sent + 2))
        buffer_append(&reply->buffer, value.data + sent, value.len - sent);
    if (sent < value.len + 2)
        add(reply, sent <= value.len ? "\r\n" : "\n");
}

void reply_text(struct reply *reply, const char *text)
{
    reply_bulk(reply, bytes_of(text));
}

void reply_double(struct reply *reply, double value)
{
    char room[DOUBLE_TEXT_SIZE];
    struct bytes text = double_format(value, room);

    if (!reply->resp3) {
        reply_bulk(reply, text);
        return;
    }
    buffer_append(&reply->buffer, ",", 1);
    buffer_append(&reply->buffer, text.data, text.len);
    buffer_append(&reply->buffer, "\r\n", 2);
}

void reply_null(struct reply *reply)
{
    if (reply->resp3)
        add(reply, "_\r\n");
    else
        add(reply, "$-1\r\n");
}

void reply_null_array(struct reply *reply)
{
    add(reply, reply->resp3 ? "_\r\n" : "*-1\r\n");
}

static char aggregate_type(const struct reply *reply, enum aggregate type)
{
    return (char)(reply->resp3 ? type : REPLY_ARRAY);
}

static size_t aggregate_count(const struct reply *reply, enum aggregate type, size_t count)
{
    return type == REPLY_MAP && !reply->resp3 ? 2 * count : count;
}

void reply_open(struct reply *reply, enum aggregate type, size_t count)
{
    add_header(reply, aggregate_type(reply, type), (int64_t)aggregate_count(reply, type, count));
}

size_t reply_mark(const struct reply *reply)
{
    return buffer_length(&reply->buffer);
}

void reply_open_at(struct reply *reply, size_t mark, enum aggregate type, size_t count)
{
    insert_header(reply, mark, aggregate_type(reply, type), aggregate_count(reply, type, count));
}

static void wrap(struct reply *reply, size_t mark, char type)
{
    insert_header(reply, mark, type, reply_mark(reply) - mark);
    add(reply, "\r\n");
}

void reply_bulk_from(struct reply *reply, size_t mark)
{
    wrap(reply, mark, '$');
}

void reply_verbatim_from(struct reply *reply, size_t mark)
{
    if (reply->resp3)
        buffer_insert(&reply->buffer, mark, bytes_of("txt:"));
    wrap(reply, mark, reply->resp3 ? '=' : '$');
}
