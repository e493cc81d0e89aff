/* Writes replies in RESP2 or RESP3. A caller says what it means, and gets the nearest that the
 * client's protocol has. */
#pragma once

#include <stdint.h>

#include "core/base/buffer.h"

enum {
    ERROR_CODE_SIZE = 24
};

struct reply {
    struct buffer buffer;
    /* Where there is a socket: sends the buffer then `value` and a line end, as far as that can be
     * done at once, and returns how much of those two went. */
    size_t (*send_through)(struct reply *reply, struct bytes value);
    bool resp3;
    /* The first word of the latest error, for the statistics. Whoever counts it clears it. */
    char error_code[ERROR_CODE_SIZE];
};

void reply_ok(struct reply *reply);
void reply_status(struct reply *reply, const char *status);

/* The message starts with its code: "ERR no such key". Control bytes in it are made harmless, so
 * it may quote the client. */
__attribute__((format(printf, 2, 3))) void reply_error(struct reply *reply, const char *format,
                                                       ...);

/* For an error that was added to the buffer directly. */
void reply_note_error(struct reply *reply, const char *message);

void reply_integer(struct reply *reply, int64_t value);
void reply_count(struct reply *reply, size_t count);
/* A double in RESP3, and its text in RESP2. */
void reply_double(struct reply *reply, double value);
void reply_bulk(struct reply *reply, struct bytes value);
/* For the end of a reply, when nothing in the buffer will be read or taken back. A long value goes
 * to the socket from where it is, and then marks are void. */
void reply_last_bulk(struct reply *reply, struct bytes value);
void reply_text(struct reply *reply, const char *text);
void reply_null(struct reply *reply);
void reply_null_array(struct reply *reply);

enum aggregate {
    REPLY_ARRAY = '*',
    REPLY_MAP = '%', /* its count is of pairs */
    REPLY_SET = '~',
    REPLY_PUSH = '>',
};

/* Opens an aggregate, whose `count` elements must follow. */
void reply_open(struct reply *reply, enum aggregate type, size_t count);

static inline void reply_array(struct reply *reply, size_t count)
{
    reply_open(reply, REPLY_ARRAY, count);
}

/* For a count that is known only afterwards: take a mark, write the elements, and open the
 * aggregate at the mark. A mark lasts until the command ends, or something is put before it. */
size_t reply_mark(const struct reply *reply);
void reply_open_at(struct reply *reply, size_t mark, enum aggregate type, size_t count);
/* The same for a bulk string, whose contents were added to the buffer directly. */
void reply_bulk_from(struct reply *reply, size_t mark);
/* And for text that people are to read as it is. */
void reply_verbatim_from(struct reply *reply, size_t mark);
