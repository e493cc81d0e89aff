/*
 * A connection that sends commands without waiting for their replies.
 *
 * It writes and scans RESP in place, with no allocation for a command or a reply, because the
 * runner has to outpace the server that it measures. It only counts its way past arrays.
 */
#pragma once

#include <poll.h>

#include "doctor/workload/target.h"

/* The most commands that may await their replies. */
enum {
    WIRE_DEPTH_MAX = 1024
};

struct reply {
    char type;
    const char *text; /* the rest of the line, or a bulk string's bytes; NULL for nil or [] */
    size_t length;
};

/* Hears the reply to the command that had `slot`, and may begin one more. False is a failure. */
typedef bool wire_listener(void *context, unsigned slot, struct reply reply, struct error *error);

/* Holds the bytes in [start, end). */
struct buffer {
    char *bytes;
    size_t start, end, capacity;
};

/* Private. */
struct wire {
    const struct target *target;
    struct link *link;
    struct buffer output, input;
    unsigned begun, answered; /* free to wrap */
    long elements;            /* still to come, of the array that is being read */
    wire_listener *listener;
    void *context;
};

bool wire_open(struct wire *wire, const struct target *target, wire_listener *listener,
               void *context, struct error *error);
void wire_close(struct wire *wire);

static inline unsigned wire_pending(const struct wire *wire)
{
    return wire->begun - wire->answered;
}

/* Where, in an array of WIRE_DEPTH_MAX, the caller may keep a note on the next command. */
static inline unsigned wire_next_slot(const struct wire *wire)
{
    return wire->begun % WIRE_DEPTH_MAX;
}

/* Queues a command of so many words, which have at most `bytes` in all. */
bool wire_begin(struct wire *wire, size_t words, size_t bytes, struct error *error);

/* Frames its next word, and returns where the `size` bytes go. */
char *wire_word(struct wire *wire, size_t size);

/* Neither blocks. */
bool wire_send(struct wire *wire, struct error *error);
bool wire_receive(struct wire *wire, struct error *error);

/* What to wait for before sending or receiving again. */
struct pollfd wire_interest(const struct wire *wire);

/* Sends and receives until no more than `pending` commands await their replies. */
bool wire_drain(struct wire *wire, unsigned pending, struct error *error);
