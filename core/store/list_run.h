/* A run of list elements, which can be read from either end at about one byte an element.
 *
 *     link  payload  link  payload  ...  link
 *
 * Each element has a *code*, which gives the size of its payload:
 *
 *     0..119       that integer, and no payload
 *     120..127     an integer in 1..8 bytes
 *     128 + n      n bytes of text
 *
 * A link is the exclusive or of the codes on its two sides, so whoever knows one side learns the
 * other. Beyond both ends the code is RUN_EDGE. Neighbours of like size have a small link, however
 * long they are. A link below 128 is one byte. A larger one has 7 bits a byte, low bits first, and
 * the top bit marks its first and its last byte.
 *
 * Text that spells an integer is always stored as one, so equal elements have equal encodings. */
#pragma once

#include "core/base/compact.h"
#include "core/base/number.h"
#include "core/base/varint.h"

enum {
    RUN_INTEGER = 120,
    RUN_TEXT = 128,
    RUN_EDGE = RUN_TEXT,
};

enum list_way {
    LIST_FORWARD,
    LIST_BACKWARD,
};

struct run {
    const char *data;
    size_t length;
    size_t count;
};

#define RUN_EMPTY ((struct run){"", 1, 0})

/* A place between two elements, or at an end: a link's offset, and the codes on its sides. */
struct seam {
    size_t at;
    size_t before;
    size_t after;
};

/* Adjacent elements without their two outer links, and so ready to go between any others. The
 * bytes belong to someone else. All zero is no elements. */
struct piece {
    size_t count;
    size_t first; /* code */
    size_t last;
    struct bytes inner;
};

/* A change to a run: its owner replaces `removed` bytes at `offset` with a gap of `added`, and has
 * run_fill() write there. */
struct run_edit {
    size_t offset;
    size_t removed;
    size_t added;
    size_t before; /* the codes that stay on either side */
    size_t after;
    const struct piece *piece;
};

/* One element. It points into `value` or `room`. */
struct piece piece_of(struct bytes value, char room[static sizeof(int64_t)]);

/* The seam before element `index`, which may be the count. Walks from the nearer end. */
struct seam run_seek(struct run run, size_t index);

/* `count` elements from `index`, at least one. */
struct piece run_slice(struct run run, size_t index, size_t count);

/* Plans to put `piece` in place of `count` elements from `index`. */
struct run_edit run_plan(struct run run, size_t index, size_t count, const struct piece *piece);
void run_fill(char *gap, const struct run_edit *edit);

/* Takes out the first `limit` elements that equal `unwanted` and are met going `way`, and returns
 * their number. It rewrites the run in place; if there were any, the owner must then drop the bytes
 * that `spare` names, and add none. */
size_t run_purge(struct run run, const struct piece *unwanted, size_t limit, enum list_way way,
                 struct run_edit *spare);

/* ---- Reading ---- */

struct run_element {
    size_t code;
    struct bytes payload;
};

size_t run_read_long_link(const char *at);

static inline size_t run_read_link(const char *at)
{
    return *at & 0x80 ? run_read_long_link(at) : (unsigned char)*at;
}

/* The offset of the link that ends at `end`. */
static inline size_t run_link_before(const char *data, size_t end)
{
    if (data[--end] & 0x80)
        while (!(data[--end] & 0x80))
            continue;
    return end;
}

static inline size_t seam_end(struct seam seam)
{
    return seam.at + varint_size(seam.before ^ seam.after);
}

static inline size_t run_payload_size(size_t code)
{
    if (code >= RUN_TEXT)
        return code - RUN_TEXT;
    return code < RUN_INTEGER ? 0 : code - RUN_INTEGER + 1;
}

/* Moves the seam over one element, which must be there, and returns that. */
static inline struct run_element run_step(const char *data, struct seam *seam, enum list_way way)
{
    size_t code = way == LIST_FORWARD ? seam->after : seam->before;
    size_t size = run_payload_size(code);
    size_t start;

    if (way == LIST_FORWARD) {
        start = seam_end(*seam);
        *seam = (struct seam){start + size, code, code ^ run_read_link(data + start + size)};
    } else {
        start = seam->at - size;

        size_t at = run_link_before(data, start);
        *seam = (struct seam){at, code ^ run_read_link(data + at), code};
    }
    return (struct run_element){code, {data + start, size}};
}

/* `piece` is of one element. */
static inline bool run_element_is(struct run_element element, const struct piece *piece)
{
    size_t size = element.payload.len;

    /* Serial names differ at their end, which spares most calls. */
    return element.code == piece->first &&
           (!size || (element.payload.data[size - 1] == piece->inner.data[size - 1] &&
                      memcmp(element.payload.data, piece->inner.data, size) == 0));
}

/* An integer is spelled out in `room`. */
static inline struct bytes run_element_text(struct run_element element,
                                            char room[static INTEGER_TEXT_SIZE])
{
    if (element.code >= RUN_TEXT)
        return element.payload;
    if (element.code < RUN_INTEGER)
        return number_format((int64_t)element.code, room);
    return number_format(compact_read(element.payload.data, element.payload.len), room);
}
