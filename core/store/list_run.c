#include "core/store/list_run.h"

size_t run_read_long_link(const char *at)
{
    size_t link = *at & 0x7f;
    unsigned shift = 0;

    do
        link |= (size_t)(*++at & 0x7f) << (shift += 7);
    while (!(*at & 0x80));
    return link;
}

/* Returns the byte after it. */
static char *write_link(char *at, size_t link)
{
    if (link < 0x80) {
        *at++ = (char)link;
        return at;
    }
    *at++ = (char)(link | 0x80);
    for (link >>= 7; link >= 0x80; link >>= 7)
        *at++ = (char)(link & 0x7f);
    *at++ = (char)(link | 0x80);
    return at;
}

struct piece piece_of(struct bytes value, char room[static sizeof(int64_t)])
{
    size_t code = RUN_TEXT + value.len;
    int64_t integer;

    if (number_parse(value, &integer)) {
        bool tiny = integer >= 0 && integer < RUN_INTEGER;

        value = (struct bytes){room, tiny ? 0 : compact_size(integer)};
        code = tiny ? (size_t)integer : RUN_INTEGER + value.len - 1;
        compact_write(room, integer, value.len);
    }
    return (struct piece){1, code, code, value};
}

static struct seam skip(struct run run, struct seam seam, size_t count, enum list_way way)
{
    while (count--)
        run_step(run.data, &seam, way);
    return seam;
}

struct seam run_seek(struct run run, size_t index)
{
    if (index <= run.count / 2)
        return skip(run, (struct seam){0, RUN_EDGE, RUN_EDGE ^ run_read_link(run.data)}, index,
                    LIST_FORWARD);

    size_t at = run_link_before(run.data, run.length);
    return skip(run, (struct seam){at, RUN_EDGE ^ run_read_link(run.data + at), RUN_EDGE},
                run.count - index, LIST_BACKWARD);
}

/* The seam `count` elements after `from`, which is before element `index`. */
static struct seam seek_on(struct run run, struct seam from, size_t index, size_t count)
{
    return count <= run.count - index - count ? skip(run, from, count, LIST_FORWARD)
                                              : run_seek(run, index + count);
}

struct piece run_slice(struct run run, size_t index, size_t count)
{
    struct seam from = run_seek(run, index);
    struct seam to = seek_on(run, from, index, count);
    size_t start = seam_end(from);

    return (struct piece){count, from.after, to.before, {run.data + start, to.at - start}};
}

struct run_edit run_plan(struct run run, size_t index, size_t count, const struct piece *piece)
{
    struct seam from = run_seek(run, index);
    struct seam to = seek_on(run, from, index, count);
    size_t added = piece->count ? varint_size(from.before ^ piece->first) + piece->inner.len +
                                      varint_size(piece->last ^ to.after)
                                : varint_size(from.before ^ to.after);

    return (struct run_edit){from.at, seam_end(to) - from.at, added, from.before, to.after, piece};
}

void run_fill(char *gap, const struct run_edit *edit)
{
    const struct piece *piece = edit->piece;
    size_t last = edit->before;

    if (piece->count) {
        gap = mempcpy(write_link(gap, last ^ piece->first), piece->inner.data, piece->inner.len);
        last = piece->last;
    }
    write_link(gap, last ^ edit->after);
}

/* Closes up what is wanted between two seams, and returns where that ends. The writing never
 * overtakes the reading, since a ^ c is no longer than the longer of a ^ b and b ^ c. */
static size_t close_up(char *data, struct seam from, struct seam to, const struct piece *unwanted)
{
    char *end = data + from.at;
    size_t last = from.before;

    while (from.at < to.at) {
        struct run_element element = run_step(data, &from, LIST_FORWARD);

        if (run_element_is(element, unwanted))
            continue;
        end = write_link(end, last ^ element.code);
        memmove(end, element.payload.data, element.payload.len);
        end += element.payload.len;
        last = element.code;
    }
    return (size_t)(write_link(end, last ^ to.after) - data);
}

size_t run_purge(struct run run, const struct piece *unwanted, size_t limit, enum list_way way,
                 struct run_edit *spare)
{
    struct seam seam = run_seek(run, way == LIST_FORWARD ? 0 : run.count);
    struct seam near = seam; /* of the stretch that holds the matches */
    struct seam far = seam;
    size_t found = 0;

    for (size_t i = 0; i < run.count && found < limit; i++) {
        if (!found)
            near = seam;
        if (run_element_is(run_step(run.data, &seam, way), unwanted)) {
            far = seam;
            found++;
        }
    }
    if (found) {
        struct seam to = way == LIST_FORWARD ? far : near;
        size_t end = close_up((char *)run.data, way == LIST_FORWARD ? near : far, to, unwanted);

        *spare = (struct run_edit){.offset = end, .removed = seam_end(to) - end};
    }
    return found;
}
